// Where each cause is to be seen in the rest of the page.

// A holder is zoomed to until less than this share of its cause would be in view.
const LEAST_SHARE_IN_VIEW = 0.8;

function stackLink(cause) {
    const {process, siteRefs} = cause;
    const changes = {...siteReveal({id: siteRefs[0]}), cause: cause.id};

    return siteRefs.length > 0 && link(
        'sites', {...ProcessView.changesFor(process), ...changes, ...process.oomKilled && {weight: 'at-death'}},
        cause.origin ?? counted(siteRefs.length, 'site'));
}

// The census's group that stands for the cause, and the changes that zoom the heap's graph to it.
function placeInHeap({process, kind, type, holder, bytes}) {
    const groups = ['lost', 'held', 'live'].includes(kind) && process.census?.groups || [];
    const alike = groups.filter(group => kind === 'lost' ? group.isLost : holder && group.holder === holder);
    const group = alike.find(group => group.type === type) ?? alike[0];

    if (!group)
        return null;
    const steps = stepsOf(group);
    let depth = 1;
    let inView = groups.filter(other => holderText(other).startsWith(steps[0]) && stepsOf(other)[0] === steps[0]);
    for (; depth < steps.length; depth++) {
        inView = inView.filter(other => stepsOf(other)[depth] === steps[depth]);
        if (sum(inView, other => other.resident) < LEAST_SHARE_IN_VIEW * bytes)
            break;
    }
    return {group, name: kind === 'lost' ? 'lost blocks' : steps[0], zoom: heapZoom(group, depth)};
}

function regionOf({process, type}) {
    return type && process.regions.find(region => region.path === type);
}

function holderLink(cause, inHeap) {
    const {process} = cause;
    const to = (place, changes, text) => link(place, {...ProcessView.changesFor(process), ...changes}, text);
    const heap = cause.kind === 'retention' && process.heaps.find(heap => heap.allocator === cause.type);

    if (cause.cgroupRef)
        return ['Holder', link('cgroup', {cgroup: cause.cgroupRef}, cause.holder ?? cause.type)];
    if (inHeap && cause.kind === 'lost')
        return ['Holder', to('lost', {'lost.row': inHeap.group.id, 'lost.page': null}, 'none: see the lost blocks')];
    if (inHeap)
        return ['Holder', to('heap', {...inHeap.zoom, 'heap.row': inHeap.group.id, 'heap.page': null}, cause.holder)];
    if (heap)
        return ['Holder', to('waste', {allocator: heap.id}, `${heap.allocator}, by size class`)];
    if (regionOf(cause))
        return ['Holder', to('map', {category: null, 'map.search': cause.type}, cause.type)];
    return cause.holder && !categoryNamed(process, cause.holder) && ['Holder', cause.holder];
}

function categoryNamed(process, ...names) {
    return names.find(name => process.categories.some(row => row.name === name));
}

// The row of the ledger that has most of it, or that its growth goes to.
function categoryOf(cause) {
    const {process, kind} = cause;
    const sites = cause.siteRefs.map(ref => process.sites[ref - 1]);
    const sizeOf = site => Math.max(site.resident, site.malloc, site['at-death']);
    const isInSites = sum(sites, sizeOf) >= (cause.isGrowing ? 1 : cause.bytes / 2) &&
                      (process.hasMalloc || !process.census || sites[0].kind !== 'fault');
    const byKind = {retention: ['Allocator'], threads: ['Thread'], shared: ['Shared Memory'], cache: ['Mapped File']};

    if (cause.cgroupRef)
        return undefined;
    return categoryNamed(process, isInSites && heaviest(sites, sizeOf).category, cause.holder, cause.type,
                         regionOf(cause)?.category, ...byKind[kind] ?? ['Heap and Anonymous', 'Before Attach']);
}

// Its own layer where censuses give it one; or else its category's, or that row of the ledger.
function layerLink(cause, inHeap) {
    const {process} = cause;
    const to = (place, changes, text) => link(place, {...ProcessView.changesFor(process), ...changes}, text);
    const category = categoryOf(cause);

    if (inHeap && hasHolderHistory(process))
        return ['Over time', to('timeline', {...inHeap.zoom, chart: 'holders'}, `the layer of ${inHeap.name}`)];
    if (!category)
        return null;
    return process.intervals.length ? ['Over time', to('timeline', {category, chart: null}, `in the layer ${category}`)]
                                    : ['Ledger', to('ledger', {category, 'ledger.by': 'category'}, `in the row ${category}`)];
}

function causeLinks(cause) {
    const inHeap = placeInHeap(cause);
    const isGuess = cause.basis && cause.basis !== 'measured';
    const stack = stackLink(cause) || cause.origin;

    return [
        stack && ['Stack', [stack, cause.callee && `, through ${brief(cause.callee, 60)}`,
                            isGuess && [' ', element('span.estimate', `≈${cause.evidence ?? cause.basis}`)]]],
        holderLink(cause, inHeap),
        layerLink(cause, inHeap),
    ];
}

// By how a remark begins: the section that has its figures, and the changes that show them.
const REMARK_PLACES = new Map([
    ['The cgroup uses', ['cgroup', {}]],
    ['Padding:', ['sites', {category: null, cause: null, weight: 'count'}]],
    ['Unexplained has', ['map', {category: 'Unexplained', 'map.search': null}]],
]);

function remarkLink(process, remark) {
    const [place, changes] = [...REMARK_PLACES].find(([start]) => remark.startsWith(start))?.[1] ?? [];

    return place && (place !== 'cgroup' || report.cgroups.length > 0) &&
           [' ', link(place, {...ProcessView.changesFor(process), ...changes}, 'Show')];
}
