// What each allocator keeps that is free, by size class.

const HEAP_STATES = {
    changing: 'It changed while it was read, so its figures are approximate.',
    torn: 'It changed too fast to be read.',
    swapped: 'Too much of it is in swap to be read.',
    unknown: 'Its layout is not known.',
};

function classTable(process, heap) {
    const listed = sum(heap.classes, row => row.freeResident);
    const whole = Math.max(listed, heap.freeResident);
    const name = row => row.isRange ? `holes of up to ${roundSizeText(row.size)}`
                                    : `blocks of ${exactSizeText(row.size)}`;
    const gauge = row => element('div.gauge', {style: {width: `${100 * row.freeResident / whole}%`}});
    const columns = [
        textColumn('Size class', row => row.size, name),
        {
            ...numberColumn('Share of the waste', row => row.freeResident, (_, row) => gauge(row)),
            kind: 'wide'
        },
        numberColumn('Free but resident', row => row.freeResident,
                     bytes => heapFigure(process, 'resident', bytes)),
        heap.classes.some(row => !row.isRange) &&
            numberColumn('Live blocks', row => row.isRange ? undefined : row.blocks, countText),
    ];

    return [
        table({
            key: 'waste',
            columns,
            rows: heap.classes.filter(row => row.freeResident),
            sortBy: 'Free but resident',
            noun: 'classes'
        }),
        whole > listed &&
            note(`Another ${sizeText(whole - listed)} is in other classes, or in none.`),
    ];
}

function allocatorReadings(process, heap) {
    const size = (name, bytes) => heap.hasFigures ? heapFigure(process, name, bytes) : notMeasured();

    return [
        readingList([
            ['Allocator', element('b', heap.allocator)],
            ['In use', size('bytes', heap.inUse)],
            ['Free but resident', size('resident', heap.freeResident)],
            heap.hasFigures && heap.cached > 0 && ['In threads\' caches', sizeText(heap.cached)],
            heap.arenas > 0 && ['Arenas', countText(heap.arenas)],
        ]),
        HEAP_STATES[heap.state] && note(HEAP_STATES[heap.state]),
    ];
}

function wasteSection({process}) {
    const {heaps} = process;
    const chosen = () => state.row('allocator', heaps) ?? heaviest(heaps, heap => heap.freeResident);
    const options = heaps.map(heap => [heap.id, heap.allocator]);
    const contents = () => [
        heaps.map(heap => allocatorReadings(process, heap)),
        chosen().classes.some(row => row.freeResident) && classTable(process, chosen()),
    ];

    return section(
        'waste', 'Allocator waste',
        heaps.length > 1 && choice('Size classes of', 'allocator', options, () => chosen().id),
        heaps.length
            ? live(contents)
            : note('Free memory by size class: not measured, as no allocator\'s heap was read.'));
}
