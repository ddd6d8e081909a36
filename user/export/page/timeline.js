// Categories over time as stacked areas, and the timed events.

const MAX_LAYERS = 9;
const CHART = {height: 230, left: 76, right: 24, top: 10, bottom: 24};
const AXIS_COLOUR = '#7d8796';
const TIMED_KINDS = ['stall', 'commit', 'uncommit', 'release'];

// The categories that were ever largest, bottom first, each with a value for every interval. A
// last layer with no name takes the rest, so that the top edge is the total.
function layersOf({intervals, intervalRows}, column) {
    const byName = new Map();

    intervals.forEach((interval, index) => {
        for (const row of intervalRows.slice(interval.firstRow, interval.firstRow + interval.rowCount)) {
            if (!byName.has(row.name))
                byName.set(row.name, {name: row.name, values: new Float64Array(intervals.length)});
            byName.get(row.name).values[index] += row[column];
        }
    });
    const height = layer => layer.height ??= largest(layer.values, value => value);
    const layers = [...byName.values()].sort((a, b) => height(b) - height(a)).slice(0, MAX_LAYERS);
    const rest = intervals.map((interval, index) =>
        Math.max(0, interval[column] - sum(layers, layer => layer.values[index])));
    return [...layers, {name: null, values: rest}].filter(height);
}

// Round values from `low` to `high`, at most about `count` of them.
function ticks(low, high, count, steps) {
    const step = steps.find(step => (high - low) / step <= count) ?? high - low;
    const first = Math.ceil(low / step);

    return Array.from({length: Math.floor(high / step) - first + 1}, (_, i) => (first + i) * step);
}

const SIZE_STEPS = Array.from({length: 64}, (_, power) => 2 ** power);
const TIME_STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600,
                    86400, 604800].map(seconds => seconds * 1e9);

class TimeChart {
    constructor({process, palette}) {
        Object.assign(this, {process, palette, intervals: process.intervals});
        // Nothing is known before the first interval's end, but a lone interval needs a width.
        this.start = this.intervals[0][this.intervals.length > 1 ? 'end' : 'start'];
        this.end = Math.max(this.intervals.at(-1).end, this.start + 1);
        this.picture = new Picture('Categories over time', () => CHART.height,
                                   context => this.paint(context));
        this.legend = element('div.legend');
        withTooltip(this.picture.canvas, event => this.describe(event.offsetX));
    }

    show(column) {
        this.column = column;
        this.layers = layersOf(this.process, column);
        this.heights = this.intervals.map((_, index) => sum(this.layers, layer => layer.values[index]));
        const peak = column === 'malloc' ? largest(this.intervals, interval => interval.peak) : 0;
        this.top = 1.05 * Math.max(peak, ...this.heights, 1);
        fill(this.legend, this.layers.map(layer => this.label(layer)),
             column === 'malloc' && element('span.faint', '┄ peak within each interval'));
        this.picture.draw();
    }

    // An interval's RSS is its own, but the categories' shares date from the last reading of /proc.
    label({name}) {
        const rest = this.column === 'resident' ? 'Other, or not read yet' : 'Other';

        return this.palette.label(name, name ?? rest);
    }

    x(time) {
        const width = this.picture.width - CHART.left - CHART.right;
        return CHART.left + width * (time - this.start) / (this.end - this.start);
    }

    y(amount) {
        return CHART.top + (CHART.height - CHART.top - CHART.bottom) * (1 - amount / this.top);
    }

    // A value is that at its interval's end, and holds until the next interval starts.
    trace(context, values) {
        this.intervals.forEach((interval, index) => {
            context.lineTo(this.x(Math.max(interval.start, this.start)),
                           this.y(values[Math.max(0, index - 1)]));
            context.lineTo(this.x(interval.end), this.y(values[index]));
        });
    }

    paintAxes(context) {
        context.fillStyle = AXIS_COLOUR;
        context.textAlign = 'right';
        for (const amount of ticks(0, this.top, 5, SIZE_STEPS)) {
            context.fillText(roundSizeText(amount), CHART.left - 8, this.y(amount));
            context.globalAlpha = 0.25;
            context.fillRect(CHART.left, Math.round(this.y(amount)), this.x(this.end) - CHART.left, 1);
            context.globalAlpha = 1;
        }
        context.textAlign = 'center';
        for (const time of ticks(this.start, this.end, this.picture.width / 100, TIME_STEPS))
            context.fillText(momentText(time), this.x(time), this.y(0) + CHART.bottom / 2 + 2);
    }

    paint(context) {
        const edge = [...this.heights];

        this.paintAxes(context);
        for (const {name, values} of [...this.layers].reverse()) {
            context.beginPath();
            context.moveTo(this.x(this.start), this.y(0));
            this.trace(context, edge);
            context.lineTo(this.x(this.end), this.y(0));
            context.fillStyle = this.palette.colour(name);
            context.fill();
            values.forEach((value, index) => edge[index] -= value);
        }
        if (this.column !== 'malloc')
            return;
        context.beginPath();
        this.trace(context, this.intervals.map(interval => interval.peak));
        context.strokeStyle = AXIS_COLOUR;
        context.setLineDash([4, 3]);
        context.stroke();
    }

    describe(x) {
        const distance = interval => Math.abs(this.x(interval.end) - x);
        const interval = this.intervals.reduce((a, b) => distance(b) < distance(a) ? b : a);
        const index = this.intervals.indexOf(interval);

        return [element('b', `At ${momentText(interval.end)}`), figureList([
            [COLUMN_TITLES[this.column], sizeText(interval[this.column])],
            ...[...this.layers].reverse().map(layer =>
                [this.label(layer), sizeText(layer.values[index])]),
            interval.calls > 0 && [`Allocated in ${durationText(interval.end - interval.start)}`,
                                   `${sizeText(interval.requested)}, ${counted(interval.calls, 'call')}`],
            ...TIMED_KINDS.map(kind => interval[kind] > 0 && [`${kind} events`, countText(interval[kind])]),
        ])];
    }
}

function timelineSection(view) {
    if (!view.process.intervals.length)
        return section('timeline', 'Over time', null, note('This snapshot has no timeline.'));
    const columns = measuredColumns(view.process, LEDGER_COLUMNS);
    const chart = new TimeChart(view);

    chart.show(columns[0]);
    return section('timeline', 'Over time',
                   columnChoice('Show', columns, columns[0], column => chart.show(column)),
                   chart.picture.canvas, chart.legend);
}

function eventsSection({process, palette}) {
    const {events, intervals} = process;
    const all = sum(intervals, interval => sum(TIMED_KINDS, kind => interval[kind]));
    const columns = [
        {...numberColumn('At', event => event.start, time => `${(time / 1e9).toFixed(3)} s`),
         ascending: true},
        textColumn('Event', event => event.kind),
        textColumn('Call', event => event.call),
        numberColumn('Took', event => event.duration, durationText),
        numberColumn('Size', event => event.bytes, sizeText),
        textColumn('Category', event => event.category, event => palette.label(event.category)),
        {...textColumn('Stack', briefStack), kind: 'wide'},
    ];
    const details = event => [
        note(`Thread ${event.thread} (${event.tid}), address ${addressText(event.address)}`),
        stackList(event),
    ];
    const table = new Table({columns, rows: events, sortBy: 'Took', noun: 'events', details});
    const kinds = [['', 'all'], ...TIMED_KINDS.map(kind => [kind, kind])];

    return section('events', 'Timed events',
                   choice('Kind', kinds, '', kind => table.filter(event => !kind || event.kind === kind)),
                   all > events.length &&
                       note(`${countText(events.length)} of ${countText(all)} were kept.`),
                   table.node);
}
