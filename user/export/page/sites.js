// The call sites.

const TREND_ORDER = ['churn', 'filled', 'growing'];
const ORIGINS = {
    rule: 'your rules',
    runtime: 'the runtime\'s tag',
    builtin: 'a built-in rule',
    module: 'its module',
};

function trendColumn() {
    const rate = site => estimatedIf(site.inferred || site.kind === 'fault',
                                     growthCell({growth: site.growth, isGrowing: true}));
    const show = site => site.trend === 'growing' ? rate(site) : element('span.faint', site.trend);

    // By trend, and then by growth, which is far below 2 ** 48 bytes a second.
    return {title: 'Trend', kind: 'number', show,
            key: site => TREND_ORDER.indexOf(site.trend) * 2 ** 48 + (site.growth ?? 0)};
}

// A site that only a sample stands for has no sizes but those that were estimated. Nor has a total
// of such `sites`.
function siteFigure(process, site, column) {
    if (site.sites && !site[column])
        return site.sites.some(part => siteFigure(process, part, column) === undefined) ? undefined : 0;
    const isSample = site.kind === 'malloc' ? !process.hasMalloc : site.kind && site.kind !== 'mmap';

    return isSample && !site[column] && ['resident', 'committed', 'reserved'].includes(column)
        ? undefined : site[column];
}

function siteColumns({process, palette}, weight, footer) {
    const usual = process.isDiff
        ? ['malloc', 'count', 'resident', 'committed']
        : ['inferred', 'malloc', 'count', 'peak', 'allocations', 'resident', 'committed'];
    const figures =
        usual.includes(weight) ? usual : [weight, weight === 'at-death' && 'gained', ...usual];
    const column = name =>
        numberColumn(COLUMN_TITLES[name], site => siteFigure(process, site, name), (_, site) => {
            if (site !== footer)
                return siteCell(process, name, site);
            // Peaks do not add up, but the flame graph shows their sum if it is asked to.
            return (name !== 'peak' || name === weight) &&
                   siteCell(process, name, site, hasEstimate(process, name, footer.sites));
        });

    return [
        wideColumn('Stack', briefStack, stackCell),
        textColumn('Category', site => site.category,
                   site => site !== footer && palette.label(site.category)),
        textColumn('Kind', site => site.kind),
        ...measuredColumns(process, figures.filter(Boolean)).map(column),
        !process.isDiff && report.latest.hasHistory && trendColumn(),
    ];
}

// In a diff, remainders and sums have a change but no sides.
function siteCell(process, column, site, isEstimate = isEstimated(process, column, site)) {
    return process.isDiff && !site.sides
        ? estimatedIf(isEstimate, changeCell(site[column], amountText(column, site[column])))
        : usageCell(column, site, isEstimate);
}

function siteDetails(process, site) {
    const sides = site.sides ?? [site];
    const figure = column => sides.some(side => side[column]) && [
        COLUMN_TITLES[column],
        estimatedIf(isEstimated(process, column, site),
                    sides.map(side => exactAmountText(column, side[column])).join(' → ')),
    ];
    const stack = site.isRemainder
        ? note(`What ${site.category} has beyond its sites. `,
               !process.isDiff && link('map', {category: site.category}, 'Its regions'))
        : stackList(site);

    return element('div.split', stack, figureList([
        ...measuredColumns(process, USAGE_COLUMNS).map(figure),
        site.samples > 0 && ['Sampling error', `±${sizeText(site.residentError)}, from ` +
                                                   counted(site.samples, 'fault')],
        site.type && ['Holds', `${countText(site.typeCount)} x ${site.type}`],
        site.inferredSamples > 0 && ['Estimated from', counted(site.inferredSamples, 'sample')],
        site.waiting > 0 && ['Waiting here', countText(site.waiting)],
        site.ageOldest > 0 && ['Oldest block', durationText(site.ageOldest)],
        site.ageMean > 0 && ['Mean age', durationText(site.ageMean)],
        site.owner && ['Module', site.owner],
        site.origin && ['Category from', ORIGINS[site.origin]],
    ]));
}

function whyNoSites() {
    if (!report.latest.hasSites)
        return 'No call sites were recorded; a trace at level detail or pages has them.';
    return report.isDiff ? 'No call site changed.' : 'No call was seen during the trace.';
}

function siteTable(view) {
    const {process} = view;
    const {sites, weight} = view.selection();
    const wanted = searchedFor('search');
    const search = wanted && siteSearch(process, wanted);
    const isListed = site => !site.isRemainder || USAGE_COLUMNS.some(column => site[column]);
    const rows = sites.filter(site => isListed(site) && (!search || search.has(site)));
    const footer = {label: 'Total', stack: [], frames: [], sites: rows,
                    ...sums(rows, measuredColumns(process, USAGE_COLUMNS))};
    const isByTrend = report.leaksFirst && !process.isDiff && !state.oneOf('weight', view.weights);

    return [
        view.cause() &&
            note('The sites of this cause, which may also hold other memory: ', view.cause().text),
        view.weightNote(weight),
        table({
            key: 'sites',
            columns: siteColumns(view, weight, footer),
            rows,
            noun: 'sites',
            outOf: view.allSites.filter(isListed).length,
            footer: rows.length > 0 && footer,
            sortBy: isByTrend ? 'Trend' : COLUMN_TITLES[weight],
            details: site => siteDetails(process, site),
        }),
    ];
}

function sitesSection(view) {
    const title = view.process.isDiff ? 'Changed sites' : 'Sites';

    return section('sites', title, [
        searchBox('Filter by function, module or file', 'search'),
        view.categoryChoice(),
        view.kinds.length > 0 && filterChoice('Kind', 'kind', view.kinds),
    ], !view.process.sites.length && note(whyNoSites()), live(() => siteTable(view)));
}
