// What the sections of one process share: its sites, and how the state narrows and weighs them.

const WEIGHTS = USAGE_COLUMNS.filter(column => column !== 'gained');
const FALLBACK_WEIGHTS = ['resident', 'inferred', 'malloc', 'committed', 'reserved'];
// A diff leaves out the sites that changed in nothing else.
const UNCOMPARED_WEIGHTS = ['allocations', 'allocated'];
const MOMENT_TITLES = {
    'at-peak': 'the peak of malloc',
    'at-mapped-peak': 'the peak with own mappings',
    'at-death': 'the OOM kill',
};

// For each category, a site with no stack that holds what its sites do not: memory from before
// the attach, or all of it at level summary. With them the sites add up to the total.
function remainders(process) {
    const columns = measuredColumns(process, USAGE_COLUMNS).filter(column => column !== 'inferred');
    const byCategory = new Map(process.categories.map(row => [row.name, []]));

    process.sites.forEach(site => byCategory.get(site.category)?.push(site));
    return process.categories.map(row => {
        const taken = sums(byCategory.get(row.name), columns);
        const rest = {id: process.sites.length + row.id, category: row.name, stack: [], kind: '',
                      frames: process.frames, isRemainder: true,
                      label: process.isDiff ? '(no call site, or none that changed)' : NO_STACK};

        for (const column of USAGE_COLUMNS) {
            const amount = column in taken ? row[column] - taken[column] : 0;
            rest[column] = process.isDiff ? amount : Math.max(0, amount);
        }
        // A peak cannot be divided, so it stays only where no site has one.
        if (taken.peak || process.isDiff && report.latest.hasSites)
            rest.peak = 0;
        return rest;
    });
}

class ProcessView {
    constructor(process) {
        this.process = process;
        this.categories = process.categories.map(category => category.name);
        this.palette =
            new Palette([...this.categories, ...(process.intervalRows ?? []).map(row => row.name)]);
        this.holderPalette =
            holderPalette((process.census?.groups ?? []).map(group => group.steps[0]));
        this.allSites = [...process.sites, ...remainders(process)];
        this.kinds = [...new Set(process.sites.map(site => site.kind))];
        this.weights = measuredColumns(process, WEIGHTS)
            .filter(column => !process.isDiff || !UNCOMPARED_WEIGHTS.includes(column));
        const hasBlocks = report.snapshots.every(snapshot => snapshot.hasBlocks);
        this.usualWeight = [report.weight, hasBlocks && 'malloc', 'inferred', 'resident', 'committed']
            .find(column => this.weights.includes(column));
        // What leaves a moment, also if the page opens at one.
        this.endWeight = MOMENT_TITLES[this.usualWeight] ? this.weights[0] : '';
    }

    // Undefined for all of them.
    category() {
        return state.oneOf('category', this.categories);
    }

    isInCategory(row) {
        return [undefined, row.category].includes(this.category());
    }

    categoryChoice() {
        return filterChoice('Category', 'category', this.categories);
    }

    cause() {
        const causes = [...report.causes ?? [], ...this.process.causes ?? []];

        return state.row('cause', causes.filter(cause => cause.process === this.process));
    }

    chosenWeight() {
        return state.oneOf('weight', this.weights) ?? this.usualWeight;
    }

    // A moment is a weight: the column of what each row held then. Undefined for the end.
    moment() {
        return this.process.moments.find(moment => moment.column === this.chosenWeight());
    }

    momentChoice() {
        const {moments} = this.process;
        const options = moments.map(({column}) => [column, MOMENT_TITLES[column]]);

        return moments.length > 0 &&
               choice('Moment', 'weight', [[this.endWeight, 'the end'], ...options],
                      () => this.moment()?.column ?? this.endWeight);
    }

    // The sites of the flame graph and of the table, before a search; and what to weigh them by,
    // which is the chosen weight unless they have none of that.
    selection() {
        const [category, kind] = [this.category(), state.oneOf('kind', this.kinds)];
        const refs = this.cause() && new Set(this.cause().siteRefs);
        const sites = this.allSites.filter(site =>
            (category === undefined || site.category === category) && (!kind || site.kind === kind) &&
            (!refs || refs.has(site.id)));
        const chosen = this.chosenWeight();
        const isNarrowed = sites.length < this.allSites.length;
        const isUseful = column =>
            this.weights.includes(column) && (!isNarrowed || sites.some(site => site[column]));

        return {sites, weight: [chosen, ...FALLBACK_WEIGHTS].find(isUseful) ?? chosen};
    }

    // Says so if the sites are not weighed as was asked.
    weightNote(weight) {
        const chosen = this.chosenWeight();

        if (weight !== chosen)
            return note(
                `These have nothing under "${COLUMN_TITLES[chosen]}", so they are weighed by ` +
                `"${COLUMN_TITLES[weight]}".`);
        return report.weight !== 'auto' && !this.weights.includes(report.weight) && warning(
            `--weight ${report.weight} cannot be used, since ` +
            (this.process.isDiff && UNCOMPARED_WEIGHTS.includes(report.weight)
                ? 'a diff does not compare it.' : 'it was not measured.'));
    }
}

function processChoice(process) {
    return {process: process === report.lead ? null : process.id};
}

// For a link that may come from outside that process's sections.
function processLink(process, place, changes, text) {
    return link(place, {...processChoice(process), ...changes}, text);
}
