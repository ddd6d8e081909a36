// The call sites.

const TREND_ORDER = ['churn', 'filled', 'growing'];
const ORIGINS = {
    rule: 'your rules',
    runtime: 'the runtime\'s tag',
    builtin: 'a built-in rule',
    module: 'its module',
};

function trendColumn() {
    // By trend, and then by growth, which is far below 2 ** 48 bytes a second.
    const rank = site => TREND_ORDER.indexOf(site.trend) * 2 ** 48 + site.growth;

    return numberColumn('Trend', rank, (_, site) => site.trend === 'growing'
        ? changeCell(site.growth, `${sizeText(site.growth)}/s`)
        : element('span.faint', site.trend));
}

function siteColumns({process, palette}) {
    const figures = process.isDiff
        ? ['malloc', 'count', 'resident', 'committed']
        : ['malloc', 'count', 'peak', 'allocations', 'resident', 'committed'];

    return [
        {...textColumn('Stack', briefStack), kind: 'wide'},
        textColumn('Category', site => site.category, site => palette.label(site.category)),
        textColumn('Kind', site => site.kind),
        ...measuredColumns(process, figures).map(usageColumn),
        !process.isDiff && trendColumn(),
    ].filter(Boolean);
}

function siteDetails(process, site) {
    const sides = site.sides ?? [site];
    const figure = column => sides.some(side => side[column]) && [
        COLUMN_TITLES[column],
        sides.map(side => (isCount(column) ? countText : exactSizeText)(side[column])).join(' → '),
    ];

    return element('div.split', stackList(site), figureList([
        ...measuredColumns(process, USAGE_COLUMNS).map(figure),
        site.samples > 0 && ['Sampling error', `±${sizeText(site.residentError)}, from ` +
                                                   counted(site.samples, 'fault')],
        site.type && ['Holds', `${countText(site.typeCount)} x ${site.type}`],
        site.kind === 'objects' && site.inferredSamples > 0 &&
            ['Estimated from', counted(site.inferredSamples, 'sample')],
        site.waiting > 0 && ['Waiting here', countText(site.waiting)],
        site.ageOldest > 0 && ['Oldest block', durationText(site.ageOldest)],
        site.ageMean > 0 && ['Mean age', durationText(site.ageMean)],
        site.owner && ['Module', site.owner],
        ['Category from', ORIGINS[site.origin]],
    ]));
}

function whyNoSites(report) {
    if (!report.latest.hasSites)
        return 'No call sites were recorded; a trace at level detail or pages has them.';
    return report.isDiff ? 'No call site changed.' : 'No call was seen during the trace.';
}

function sitesSection(view) {
    const {report, process} = view;
    const title = process.isDiff ? 'Changed sites' : 'Sites';

    if (!process.sites.length)
        return section('sites', title, null, note(whyNoSites(report)));
    const columns = siteColumns(view);
    const sortBy = [report.leaksFirst && 'Trend', COLUMN_TITLES[report.weight], 'Resident', 'Committed']
        .find(wanted => columns.some(column => column.title === wanted));
    const table = new Table({
        columns, rows: process.sites, sortBy, noun: 'sites', details: site => siteDetails(process, site),
    });
    const kinds = [['', 'all'], ...['malloc', 'mmap', 'fault', 'objects', 'tasks'].map(kind => [kind, kind])];
    let [kind, matches] = ['', null];
    const filter = () => table.filter(site =>
        (view.category === null || site.category === view.category) &&
        (!kind || site.kind === kind) && (!matches || matches(site)));

    view.onCategory(filter);
    return section('sites', title, [
        searchBox('Filter by function, module or file', wanted => {
            matches = wanted && stackMatcher(process, wanted);
            filter();
        }),
        view.categoryChoice(),
        choice('Kind', kinds, kind, chosen => { kind = chosen; filter(); }),
    ], table.node);
}
