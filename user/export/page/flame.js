// The flame graph of the call sites.

// The nameAt() of a tree of sites. It reads flat lists alone, as it runs for each site at each level.
function siteNames(sites, byCategory, inverted) {
    const tables = sites.map(site => site.frameTable);
    const firsts = sites.map(site => site.firstFrame);
    const counts = sites.map(site => site.stack.length);
    const endings = sites.map(site => site.stack.length ? CUT_REASONS[site.stackEnd] : briefStack(site));
    const starts = sites.map(site => byCategory || site.isRemainder ? site.category : undefined);

    return (index, depth) => {
        const step = starts[index] === undefined ? depth : depth - 1;
        const length = counts[index] + (endings[index] ? 1 : 0);

        if (step < 0 || step >= length)
            return step < 0 ? starts[index] : undefined;
        const place = inverted ? step : length - 1 - step;
        const table = tables[index];
        return place < counts[index] ? table.names[table.stacks[firsts[index] + place]] : endings[index];
    };
}

function hasEstimate(process, column, sites) {
    return (column === 'resident' || isEstimated(process, column)) &&
           sites.some(site => site[column] && isEstimated(process, column, site));
}

// The sum of a column over sites, to the byte.
function siteSum(process, column, sites) {
    const amount = sum(sites, site => site[column]);
    const text = exactAmountText(column, amount);

    return estimatedIf(hasEstimate(process, column, sites),
                       process.isDiff ? signed(amount, text) : text);
}

// The first sum is that of the table of sites, wherever the graph is zoomed.
function matchText(process, weight, root, focus, search) {
    const sites = root.items.filter(search.has);
    const share = shareText(sum(sites, site => Math.abs(site[weight])), root.width);
    const inFocus = focus !== root && siteSum(process, weight, focus.items.filter(search.has));

    return ['. Matching stacks: ', element('mark', siteSum(process, weight, sites)), ` (${share})`,
            inFocus && [', of which ', inFocus, ' under this frame'], '. ',
            link('sites', {}, 'List them')];
}

function estimateNote(process, root, weight) {
    const share = shareText(root.amount, process.total.resident);

    return note('Hatched frames, and figures with ≈, are estimates.',
                weight === 'inferred' && ` Only what has an inferred site is here: ${share} of RSS.`);
}

function flameGraph({process, palette}, root, weight) {
    const focus = root.zoomed('zoom');
    const wanted = searchedFor('search');
    const search = wanted && siteSearch(process, wanted);
    const estimated = site => isEstimated(process, weight, site) ? Math.abs(site[weight]) : 0;
    const hasEstimates = hasEstimate(process, weight, focus.items);
    const graph = new Icicle({
        key: 'zoom', focus, palette,
        isMarked: node => search && (search.names.has(node.name) || mentions(node.name, wanted)),
        isEstimate: node => hasEstimates && 2 * sum(node.items, estimated) > node.width,
        figures: node => [
            [COLUMN_TITLES[weight], siteSum(process, weight, node.items)],
            ['Share', shareText(node.width, root.width)],
            ['Sites', countText(node.items.filter(site => site[weight] && site.kind).length)],
            ['Category', node.tone ?? 'several'],
        ],
    });

    return [
        graph.draw('Flame graph', `${COLUMN_TITLES[weight]}: `,
                   element('b', siteSum(process, weight, focus.items)),
                   weight === 'peak' && ', the sum of peaks reached at different times',
                   search && matchText(process, weight, root, focus, search)),
        hasEstimates && estimateNote(process, root, weight),
    ];
}

// A zoom or a search keeps the tree.
function flameOfSelection(view) {
    const {sites, weight} = view.selection();
    const [byCategory, inverted] = [state.flag('categories-first'), state.flag('inverted')];
    const root = treeOf(view.cause() ? 'this cause' : view.category() ?? 'all', {
        items: sites, amounts: sites.map(site => site[weight]), tones: sites.map(site => site.category),
        nameAt: siteNames(sites, byCategory, inverted),
    });

    return [view.weightNote(weight), live(() => flameGraph(view, root, weight))];
}

function flameSection(view) {
    const controls = [
        searchBox('Search functions, modules or files', 'search'),
        view.categoryChoice(),
        columnChoice('Weigh by', 'weight', view.weights, () => view.chosenWeight()),
        checkbox('Categories first', 'categories-first'),
        checkbox('Inverted', 'inverted'),
    ];

    return section('flame', 'Flame graph', controls, live(() => flameOfSelection(view)),
                   report.isDiff &&
                       note('Width is the size of the changes. Red grew, and blue shrank.'));
}
