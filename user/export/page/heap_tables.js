// The tables of a census: its groups, their types, and those that are lost.

const MAX_GROUP_SITES = 5;

function heapFigure(process, name, amount, bytesText = sizeText) {
    const text = name === 'count' ? countText(amount) : bytesText(amount);

    return process.isDiff ? changeCell(amount, text)
                          : estimatedIf(name === 'resident' && process.isResidentEstimated, text);
}

function heapColumns(process) {
    const column = name => numberColumn(HEAP_WEIGHTS[name], row => row[name],
                                        amount => heapFigure(process, name, amount));
    const growth = numberColumn('Growth', row => row.growth, (_, row) => growthCell(row));

    return [...heapWeights(process).map(column), hasHolderHistory(process) && growth];
}

function sumOfGroups(groups, row) {
    Object.assign(row, sums(groups, ['bytes', 'count', 'resident', 'growth', 'indirectBytes']));
    row.isGrowing =
        2 * sum(groups, group => group.isGrowing ? group.growth : 0) > Math.abs(row.growth);
    return row;
}

function sitesOfGroup(process, group) {
    return process.census.groupSites.slice(group.firstSite, group.firstSite + group.siteCount)
        .map(({siteRef, estimate, inferred}) => ({site: process.sites[siteRef - 1], estimate, inferred}));
}

// The changes that open a site in the table, whatever that is narrowed to.
function siteReveal(site) {
    return {
        category: null,
        cause: null,
        kind: null,
        search: null,
        'sites.page': null,
        'sites.row': site.id
    };
}

// The function of its largest site, with that function's share unless it has nearly all.
function originColumn(process) {
    const nameOf = ({site}) => site.frames[site.stack[site.ownDepth]]?.name ?? NO_STACK;
    const mainOf = group => {
        const parts = group.siteCount ? sitesOfGroup(process, group) : [];
        const alike = parts.filter(part => nameOf(part) === nameOf(parts[0]));

        return parts[0] && {site: parts[0].site, ...sums(alike, ['estimate', 'inferred'])};
    };
    const show = (group, main = mainOf(group)) =>
        main && element('span.name', {title: nameOf(main)},
                        main.estimate < 0.9 * group.resident &&
                            element('span.faint', `${shareText(main.estimate, group.resident)} `),
                        estimatedIf(2 * main.inferred > main.estimate, nameOf(main)));

    return process.census.groupSites?.length > 0 &&
           textColumn('From', group => mainOf(group) ? nameOf(mainOf(group)) : '', show);
}

function groupOrigins(process, group) {
    const parts = sitesOfGroup(process, group);
    const more = parts.length - MAX_GROUP_SITES;
    const origin = ({site, estimate, inferred}) => element(
        'li', estimatedIf(inferred, sizeText(estimate)), inferred ? ', inferred: ' : ', measured: ',
        link('sites', siteReveal(site), briefStack(site)));

    if (!parts.length)
        return note('No trace saw such a block allocated, so it has no call site.');
    return [element('ul.stack', parts.slice(0, MAX_GROUP_SITES).map(origin)),
            more > 0 && note(`And ${counted(more, 'smaller site')}.`)];
}

function groupDetails(process, group) {
    const amount = (bytes, count) => `${exactSizeText(bytes)}, ${counted(count, 'block')}`;
    const figure = name =>
        [HEAP_WEIGHTS[name], heapFigure(process, name, group[name], exactSizeText)];
    const holder = group.isLost ? ', lost' : ` held by ${holderText(group)}`;

    return element(
        'div.split',
        element('div', element('p', element('b', group.type), holder),
                !process.isDiff && groupOrigins(process, group),
                group.sample && element('p', 'Sample: ', element('code', group.sample))),
        figureList([
            ...heapWeights(process).map(figure),
            process.isDiff && ['Now', amount(group.newBytes, group.newCount)],
            group.indirectCount > 0 &&
                ['Held by the lost blocks', amount(group.indirectBytes, group.indirectCount)],
        ]));
}

function groupTable({process}, groups) {
    const wanted = searchedFor('heap.search');
    const rows = wanted ? groups.filter(groupMatcher(wanted)) : groups;
    const columns = [textColumn('Type', group => group.type), wideColumn('Holder', holderText),
                     originColumn(process), ...heapColumns(process)];

    return table({
        key: 'heap', columns, rows, outOf: process.census.groups.length, noun: 'groups',
        footer: rows.length > 1 && sumOfGroups(rows, {type: 'Total', holder: ''}),
        sortBy: HEAP_WEIGHTS[heapWeight(process)], details: group => groupDetails(process, group),
    });
}

function typesSection({process}) {
    const byType = new Map();

    for (const group of process.census.groups)
        byType.get(group.type)?.push(group) ?? byType.set(group.type, [group]);
    const rows = [...byType].map(([type, groups]) => sumOfGroups(groups, {type, groups}));
    const name = row => link('heap', heapZoom(row.groups[0], 1, true), row.type);
    const columns = [
        wideColumn('Type', row => row.type,
                   row => element('span.name', {title: row.type}, name(row))),
        numberColumn('Groups', row => row.groups.length, countText),
        ...heapColumns(process),
    ];

    return section('types', 'Types', null,
                   table({key: 'types', columns, rows, sortBy: 'Size', noun: 'types'}));
}

function lostBlocks(process) {
    const rows = process.census.groups.filter(group => group.isLost);
    const columns = [
        wideColumn('Type', group => group.type), originColumn(process), ...heapColumns(process),
        !process.isDiff && numberColumn('Held by them', group => group.indirectBytes, sizeText),
    ];

    if (!process.census.knowsLost)
        return note('Lost blocks: not measured. A warning says why.');
    if (!rows.length)
        return note(process.isDiff ? 'None changed.' : 'None were found.');
    return [
        table({key: 'lost', columns, rows, sortBy: 'Size', noun: 'types',
               footer: rows.length > 1 && sumOfGroups(rows, {type: 'Total'}),
               details: group => groupDetails(process, group)}),
        note('No pointer leads to these. Their size includes what only they hold.'),
    ];
}

function lostSection({process}) {
    return section('lost', 'Lost blocks', null, lostBlocks(process));
}
