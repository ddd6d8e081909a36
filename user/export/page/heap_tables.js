// The tables of a census: its groups, their types, and those that are lost.

const MAX_GROUP_SITES = 5;

function heapFigure(process, name, amount, bytesText = sizeText) {
    const text = name === 'count' ? countText(amount) : bytesText(amount);

    return process.isDiff ? changeCell(amount, text)
                          : estimatedIf(name === 'resident' && process.isResidentEstimated, text);
}

function heapColumns(process) {
    return [
        ...heapWeights(process).map(name => numberColumn(
            HEAP_WEIGHTS[name], row => row[name], amount => heapFigure(process, name, amount))),
        hasHolderHistory(process) && numberColumn('Growth', row => row.growth, (_, row) => growthCell(row)),
    ];
}

function sumOfGroups(groups, row) {
    Object.assign(row, sums(groups, ['bytes', 'count', 'resident', 'growth', 'indirectBytes']));
    row.isGrowing = 2 * sum(groups, group => group.isGrowing ? group.growth : 0) > Math.abs(row.growth);
    return row;
}

function sitesOfGroup(process, group) {
    return (process.census.groupSites ?? []).slice(group.firstSite, group.firstSite + group.siteCount)
        .map(part => ({...part, site: process.sites[part.siteRef - 1]}));
}

// The changes that open a site in the table, whatever that is narrowed to.
function siteReveal(site) {
    return {category: null, cause: null, kind: null, search: null, 'sites.page': null, 'sites.row': site.id};
}

// The function of its largest site, with that site's share unless it has nearly all.
function originColumn(process) {
    const mainOf = group => group.siteCount ? sitesOfGroup(process, group)[0] : undefined;
    const nameOf = ({site}) => site.frames[site.stack[site.ownDepth]]?.name ?? NO_STACK;
    const show = (group, main = mainOf(group)) => main && element(
        'span.name', {title: nameOf(main)},
        main.estimate < 0.9 * group.resident && element('span.faint', `${shareText(main.estimate, group.resident)} `),
        estimatedIf(2 * main.inferred > main.estimate, nameOf(main)));

    return process.census.groupSites?.length > 0 &&
           textColumn('From', group => mainOf(group) ? nameOf(mainOf(group)) : '', show);
}

function groupDetails(process, group) {
    const parts = process.isDiff ? [] : sitesOfGroup(process, group);
    const origin = ({site, estimate, inferred}) => element(
        'li', estimatedIf(inferred > 0, sizeText(estimate)), inferred > 0 ? ', inferred: ' : ', measured: ',
        link('sites', siteReveal(site), briefStack(site)));

    return element('div.split', element(
        'div', element('p', element('b', group.type), group.isLost ? ', lost' : ` held by ${holderText(group)}`),
        parts.length > 0 ? element('ul.stack', parts.slice(0, MAX_GROUP_SITES).map(origin))
                         : !process.isDiff && note('No trace saw such a block allocated, so it has no call site.'),
        parts.length > MAX_GROUP_SITES && note(`And ${counted(parts.length - MAX_GROUP_SITES, 'smaller site')}.`),
        group.sample && element('p', 'Sample: ', element('code', group.sample)),
    ), figureList([
        ...heapWeights(process).map(name => [HEAP_WEIGHTS[name], heapFigure(process, name, group[name], exactSizeText)]),
        process.isDiff && ['Now', `${exactSizeText(group.newBytes)}, ${counted(group.newCount, 'block')}`],
        group.indirectCount > 0 && ['Held by the lost blocks',
                                    `${exactSizeText(group.indirectBytes)}, ${counted(group.indirectCount, 'block')}`],
    ]));
}

function groupTable({process}, groups) {
    const wanted = searchedFor('heap.search');
    const rows = wanted ? groups.filter(groupMatcher(wanted)) : groups;
    const footer = sumOfGroups(rows, {type: 'Total', holder: ''});

    return new Table({
        key: 'heap', rows, outOf: process.census.groups.length, noun: 'groups', footer: rows.length > 1 && footer,
        columns: [textColumn('Type', group => group.type), wideColumn('Holder', holderText),
                  originColumn(process), ...heapColumns(process)],
        sortBy: HEAP_WEIGHTS[heapWeight(process)], details: group => groupDetails(process, group),
    }).node;
}

function typesSection({process}) {
    const byType = new Map();

    for (const group of process.census.groups)
        byType.get(group.type)?.push(group) ?? byType.set(group.type, [group]);
    const rows = [...byType].map(([type, groups]) => sumOfGroups(groups, {type, groups}));
    const name = row => link('heap', heapZoom(row.groups[0], 1, true), row.type);
    const columns = [
        wideColumn('Type', row => row.type, row => element('span.name', {title: row.type}, name(row))),
        numberColumn('Groups', row => row.groups.length, countText),
        ...heapColumns(process),
    ];

    return section('types', 'Types', null, new Table({key: 'types', columns, rows, sortBy: 'Size', noun: 'types'}).node);
}

function lostSection({process}) {
    const {census} = process;
    const rows = census.groups.filter(group => group.isLost);
    const columns = [
        wideColumn('Type', group => group.type), originColumn(process), ...heapColumns(process),
        !process.isDiff && numberColumn('Held by them', group => group.indirectBytes, sizeText),
    ];
    const table = () => new Table({
        key: 'lost', columns, rows, sortBy: 'Size', noun: 'types', details: group => groupDetails(process, group),
        footer: rows.length > 1 && sumOfGroups(rows, {type: 'Total'}),
    }).node;

    return section('lost', 'Lost blocks', null,
                   !census.knowsLost ? note('Lost blocks: not measured. A warning says why.')
                   : !rows.length ? note(process.isDiff ? 'None changed.' : 'None were found.')
                   : [table(), note('No pointer leads to these. Their size includes what only they hold.')]);
}
