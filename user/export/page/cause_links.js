// Where each cause is to be seen in the rest of the page. A link comes as a pair, with its title.

// A holder is zoomed to until less than this share of its cause would be in view.
const LEAST_SHARE_IN_VIEW = 0.95;
const KIND_CATEGORIES =
    {retention: 'Allocator', threads: 'Thread', shared: 'Shared Memory', cache: 'Mapped File'};
const UNTRACED_CATEGORIES = ['Heap and Anonymous', 'Before Attach'];

function stackLink(cause) {
    const {process, siteRefs, origin, callee, basis} = cause;
    const changes = {...siteReveal({id: siteRefs[0]}), cause: cause.id};

    if (!siteRefs.length)
        return origin && ['From', origin];
    if (process.oomKilled)
        changes.weight = 'at-death';
    return ['Stack', [
        processLink(process, 'sites', changes, origin ?? counted(siteRefs.length, 'site')),
        callee && `, through ${brief(callee, 60)}`,
        basis && basis !== 'measured' && [' ', estimatedIf(true, cause.evidence ?? basis)],
    ]];
}

// The census's group that stands for the cause, and the changes that zoom the heap's graph to it.
function placeInHeap({process, kind, type, holder, bytes}) {
    const groups = ['lost', 'held', 'live'].includes(kind) && process.census?.groups || [];
    const isAlike = group => kind === 'lost'
        ? group.isLost : holder?.startsWith(group.steps[0]) && holderText(group) === holder;
    const alike = groups.filter(isAlike);
    const group = alike.find(group => group.type === type) ?? alike[0];

    if (!group)
        return null;
    const {steps} = group;
    let inView = groups;
    const tooDeep = steps.findIndex((step, depth) => {
        inView = inView.filter(other => other.steps[depth] === step);
        return depth && sum(inView, other => other.resident) < LEAST_SHARE_IN_VIEW * bytes;
    });
    return {group, name: kind === 'lost' ? 'lost blocks' : steps[0],
            zoom: heapZoom(group, tooDeep < 0 ? steps.length : tooDeep)};
}

function regionOf({process, type}) {
    return type && process.regions.find(region => region.path === type);
}

// The first of the names that is a row of the ledger, and is not empty.
function categoryNamed(process, ...names) {
    const rows = process.categories.filter(row => row.resident || row.malloc);

    return names.find(name => rows.some(row => row.name === name));
}

function holderLink(cause, inHeap) {
    const {process, kind, type, holder} = cause;
    const to = (place, changes, text) => ['Holder', processLink(process, place, changes, text)];
    const opened = table => ({[`${table}.row`]: inHeap.group.id, [`${table}.page`]: null});
    const heap = kind === 'retention' && process.heaps.find(heap => heap.allocator === type);

    if (cause.cgroupRef)
        return to('cgroup', {cgroup: cause.cgroupRef}, holder ?? type);
    if (inHeap && kind === 'lost')
        return to('lost', opened('lost'), 'none: see the lost blocks');
    if (inHeap)
        return to('heap', {...inHeap.zoom, ...opened('heap')}, holder);
    if (heap)
        return to('waste', {allocator: heap.id}, `${heap.allocator}, by size class`);
    if (regionOf(cause))
        return to('map', {category: null, 'map.search': type}, type);
    return holder && !categoryNamed(process, holder) && ['Holder', holder];
}

// The row of the ledger that has most of it, or that its growth goes to.
function categoryOf(cause) {
    const {process} = cause;
    const sites = cause.siteRefs.map(ref => process.sites[ref - 1]);
    const sizeOf = site => Math.max(site.resident, site.malloc, site['at-death']);
    const isInSites = sum(sites, sizeOf) >= (cause.isGrowing ? 1 : Math.max(1, cause.bytes / 2));

    if (cause.runtimeCategory)
        return cause.runtimeCategory;
    return categoryNamed(process, isInSites && heaviest(sites, sizeOf).category, cause.holder,
                         cause.type, regionOf(cause)?.category,
                         ...KIND_CATEGORIES[cause.kind] ? [KIND_CATEGORIES[cause.kind]]
                                                        : UNTRACED_CATEGORIES);
}

// Its own layer where censuses give it one; or else its category's, or that row of the ledger.
function layerLink(cause, inHeap) {
    const {process} = cause;
    const toChart = (changes, text) =>
        ['Over time', processLink(process, 'timeline', changes, text)];
    const category = !cause.cgroupRef && categoryOf(cause);

    if (inHeap && hasHolderHistory(process))
        return toChart({...inHeap.zoom, chart: 'holders'}, `the layer of ${inHeap.name}`);
    if (category && process.intervals.length)
        return toChart({category, chart: null}, `in the layer ${category}`);
    return category && ['Ledger', processLink(
        process, 'ledger', {category, 'ledger.by': 'category'}, `in the row ${category}`)];
}

function causeLinks(cause) {
    const inHeap = placeInHeap(cause);

    return [stackLink(cause), holderLink(cause, inHeap), layerLink(cause, inHeap)];
}

// By how a remark begins: the section that has its figures, and the changes that show them.
const REMARK_PLACES = new Map([
    ['The cgroup uses', ['cgroup', {}]],
    ['Padding:', ['sites', {category: null, cause: null, weight: 'count'}]],
    ['Unexplained has', ['map', {category: 'Unexplained', 'map.search': null}]],
]);

function remarkLink(process, remark) {
    const start = [...REMARK_PLACES.keys()].find(start => remark.startsWith(start));
    const [place, changes] = REMARK_PLACES.get(start) ?? [];

    return place && (place !== 'cgroup' || report.cgroups.length > 0) &&
           [' ', processLink(process, place, changes, 'Show')];
}
