// The timed events.

function eventTable(view) {
    const {process: {events}, palette} = view;
    const kind = state.oneOf('events.kind', TIMED_KINDS);
    const columns = [
        wideColumn('Stack', briefStack, stackCell),
        textColumn('Event', event => event.kind),
        textColumn('Call', event => event.call),
        textColumn('Category', event => event.category, event => palette.label(event.category)),
        {...numberColumn('At', event => event.start, time => `${(time / 1e9).toFixed(3)} s`),
         ascending: true},
        numberColumn('Took', event => event.duration, durationText),
        numberColumn('Size', event => event.bytes, sizeText),
    ];
    const details = event => [
        note(`Thread ${event.thread} (${event.tid}), address ${addressText(event.address)}`),
        stackList(event),
    ];
    const rows = events.filter(event => view.isInCategory(event) && (!kind || event.kind === kind));

    return table({key: 'events', columns, rows, outOf: events.length, sortBy: 'Took',
                  noun: 'events', details});
}

function eventsSection(view) {
    const {events, intervals} = view.process;
    const all = sum(intervals, interval => sum(TIMED_KINDS, kind => interval[kind]));

    return section('events', 'Timed events',
                   [view.categoryChoice(), filterChoice('Kind', 'events.kind', TIMED_KINDS)],
                   all > events.length &&
                       note(`${countText(events.length)} of ${countText(all)} were kept.`),
                   live(() => eventTable(view)));
}
