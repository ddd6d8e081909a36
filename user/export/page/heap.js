// The census: a graph of what holds the heap, and the groups below the holder in focus.

const HOLDER_ARROW = ' → ';
const LOST = '(lost)'; // the first step of a lost group
const LOST_HUE = 4;
const HEAP_WEIGHTS = {bytes: 'Size', count: 'Blocks', resident: 'Resident'};

function holderText(group) {
    return group.holder ??= group.steps.slice(0, -1).join(HOLDER_ARROW);
}

function holderPalette(names) {
    return new Palette(names, new Map([[LOST, LOST_HUE]]));
}

function heapWeights({isDiff}) {
    return Object.keys(HEAP_WEIGHTS).filter(name => !isDiff || name !== 'resident');
}

function heapWeight(process) {
    return state.oneOf('heap.weight', heapWeights(process)) ?? 'bytes';
}

function holderFocus({process}) {
    const [weight, typesFirst] = [heapWeight(process), state.flag('types-first')];
    const items = process.census.groups;
    const paths = items.map(group => group.steps);

    return treeOf('heap', {
        items, amounts: items.map(group => group[weight]), tones: paths.map(steps => steps[0]),
        nameAt: (index, depth) => paths[index].at(typesFirst ? -1 - depth : depth),
    }).zoomed('holder');
}

// The changes that zoom the graph to a depth of a group's path.
function heapZoom(group, depth, typesFirst = false) {
    return {
        'types-first': typesFirst ? 1 : null,
        'heap.search': null,
        holder: `${group.id}.${depth}`
    };
}

function groupMatcher(wanted) {
    return group => mentions(group.type, wanted) || mentions(holderText(group), wanted);
}

function holderGraph({process, holderPalette: palette}, focus) {
    const wanted = searchedFor('heap.search');
    const weight = heapWeight(process);
    const total = (groups, name) =>
        heapFigure(process, name, sum(groups, group => group[name]), exactSizeText);
    const graph = new Icicle({
        key: 'holder', focus, palette,
        isMarked: node => wanted && mentions(node.name, wanted),
        isEstimate: () => weight === 'resident' && process.isResidentEstimated,
        figures: node => [
            ...heapWeights(process).map(name => [HEAP_WEIGHTS[name], total(node.items, name)]),
            ['Share', shareText(node.width, node.path()[0].width)],
        ],
    });
    const matching = wanted && total(focus.items.filter(groupMatcher(wanted)), weight);

    return graph.draw('Holders', `${HEAP_WEIGHTS[weight]}: `, element('b', total(focus.items, weight)),
                      matching && ['. Matching groups: ', element('mark', matching)]);
}

function heapReadings(process) {
    const {census} = process;
    const amount =
        (bytes, count) => [heapFigure(process, 'bytes', bytes), ' in ',
                           heapFigure(process, 'count', count), count === 1 ? ' block' : ' blocks'];

    return readingList([
        ['Live', amount(census.bytes, census.count)],
        ['Lost', census.knowsLost ? amount(census.lostBytes, census.lostCount) : notMeasured()],
        !process.isDiff && !hasHolderHistory(process) && ['Growth', notMeasured()],
    ]);
}

// A search keeps the tree.
function holders(view) {
    const focus = holderFocus(view);

    return [live(() => holderGraph(view, focus)), live(() => groupTable(view, focus.items))];
}

function censusNote(view) {
    return note('Sizes are measured, as the allocator rounded them. ',
                'Types and holders are inferred from what the blocks contain.',
                (view.category() !== undefined || view.moment()) &&
                    ' A census is of the end, and of every category.');
}

function heapSection(view) {
    const {process} = view;
    const weights = heapWeights(process).map(name => [name, HEAP_WEIGHTS[name]]);

    if (!process.census) {
        return !process.isDiff && section('heap', 'Heap', null, note(
            'Types, holders and lost blocks: not measured. ',
            process.censuses.length ? 'The census found no block of an allocator that it can read.'
                                    : 'Only a census has them; --heap adds one.'));
    }
    return section('heap', process.isDiff ? 'Changes in the heap' : 'Heap', [
        searchBox('Search types and holders', 'heap.search'),
        choice('Weigh by', 'heap.weight', weights, () => heapWeight(process)),
        checkbox('Types first', 'types-first'),
    ], live(() => heapReadings(process)), live(() => holders(view)), live(() => censusNote(view)));
}
