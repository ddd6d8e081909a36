// A process over time: its categories, or the holders of its heap.

const TIMED_KINDS = ['stall', 'commit', 'uncommit', 'release'];

function categoryLayers({intervals, intervalRows}, column) {
    const byName = new Map();

    intervals.forEach((interval, index) => {
        for (const row of intervalRows.slice(interval.firstRow,
                                             interval.firstRow + interval.rowCount)) {
            if (!byName.has(row.name))
                byName.set(row.name,
                           {name: row.name, tone: row.name, values: intervals.map(() => 0)});
            byName.get(row.name).values[index] += row[column];
        }
    });
    return [...byName.values()];
}

// In brackets, as a category may well be called Other. An interval's RSS is its own, but the
// categories' shares date from the last reading of /proc.
function restOfCategories(column, count) {
    const smaller = counted(count, 'smaller category', 'smaller categories');

    if (column !== 'resident')
        return count ? `(${smaller})` : '(in no category)';
    return count ? `(${smaller}, or not read yet)` : '(not read yet)';
}

function activityIn(interval) {
    const {calls, requested, start, end} = interval;
    const kinds = TIMED_KINDS.filter(kind => interval[kind]);

    return [
        calls > 0 && [`Allocated in ${durationText(end - start)}`,
                      `${sizeText(requested)}, ${counted(calls, 'call')}`],
        ...kinds.map(kind => [`${kind} events`, countText(interval[kind])]),
    ];
}

function categoryChart(view, column) {
    const {process: {intervals, moments}, palette} = view;
    const category = view.category();
    const isWhole = category === undefined;
    const all = categoryLayers(view.process, column);
    const layers = isWhole ? largestLayers(all, intervals.map(interval => interval[column]),
                                           count => restOfCategories(column, count))
                           : all.filter(({name, values}) => name === category && values.some(Boolean));
    const moment = view.moment() ?? moments.at(-1);
    const title = COLUMN_TITLES[column];

    if (!layers.length)
        return note(`${category ?? 'The process'} never had anything under "${title}".`);
    return new TimeChart({
        title, intervals, layers, palette, figures: isWhole ? activityIn : undefined,
        peaks: isWhole && column === 'malloc' ? intervals.map(interval => interval.peak) : null,
        marks: moment ? [{time: moment.time, title: capitalised(MOMENT_TITLES[moment.column])}] : [],
    }).draw('Categories over time');
}

// The whole heap is divided by variable. One holder is divided into its groups, each named from its
// type outward, since their chains begin alike.
function holderParts(focus) {
    const nameOf = group => [...group.steps].reverse().join(' ← ');

    return focus.parent ? focus.items.map(group => ({name: nameOf(group), items: [group]}))
                        : focus.children();
}

// Of what the graph of holders is zoomed to.
function holderChart(view) {
    const {moments} = view.process.census;
    const focus = holderFocus(view);
    // A census that could not tell what is lost would show as a fall.
    const sure = moments.filter(moment => moment.knowsLost);
    const used = sure.length > 1 && focus.items.some(group => group.isLost) ? sure : moments;
    const intervals =
        used.map(({id, time}, index) => ({id, start: used[index - 1]?.time ?? time, end: time}));
    const historyOf = groups => used.map(({id}) => sum(groups, group => group.history[id - 1] ?? 0));
    const layerOf = ({name, items}) => sumOfGroups(items, {name, tone: name, values: historyOf(items)});
    const layers = largestLayers(holderParts(focus).map(layerOf), historyOf(focus.items),
                                 count => `(${counted(count, 'smaller part')})`);
    const palette =
        focus.parent ? holderPalette(layers.map(layer => layer.name)) : view.holderPalette;

    return [
        element('div.caption', new Icicle({key: 'holder', focus}).crumbs(),
                note(`Resident bytes in ${counted(used.length, 'census', 'censuses')}. `,
                     link('heap', {}, 'Zoom in the heap\'s graph'))),
        new TimeChart({title: 'Resident', intervals, layers, palette}).draw('Holders over time'),
    ];
}

function hasHolderHistory({census}) {
    return census?.moments?.length > 1;
}

function timelineSection(view) {
    const {process} = view;
    const columns = process.intervals.length ? measuredColumns(process, LEDGER_COLUMNS) : [];
    const options = [...columns.map(column => [column, COLUMN_TITLES[column]]),
                     ...hasHolderHistory(process) ? [['holders', 'Heap by holder']] : []];

    if (!options.length)
        return section('timeline', 'Over time', null, note('This snapshot has no timeline.'));
    const names = options.map(([name]) => name);
    const usual = () =>
        view.moment()?.column === 'at-peak' && names.includes('malloc') ? 'malloc' : names[0];
    const shown = () => state.oneOf('chart', names) ?? usual();
    return section('timeline', 'Over time', [
        view.momentChoice(),
        live(() => shown() !== 'holders' && view.categoryChoice()),
        choice('Show', 'chart', options, shown),
    ], live(() => shown() === 'holders' ? holderChart(view) : categoryChart(view, shown())));
}
