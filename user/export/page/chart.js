// Layers over time, as stacked areas.

const MAX_LAYERS = 9;
const CHART = {height: 230, left: 76, right: 24, top: 18, bottom: 24};
const AXIS_COLOUR = '#7d8796';
const SIZE_STEPS = Array.from({length: 64}, (_, power) => 2 ** power);
const TIME_STEPS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600,
                    7200, 21600, 86400, 604800].map(seconds => seconds * 1e9);

// Round values from `low` to `high`, at most about `count` of them.
function ticks(low, high, count, steps) {
    const step = steps.find(step => (high - low) / step <= count) ?? high - low;
    const first = Math.ceil(low / step);

    return Array.from({length: Math.floor(high / step) - first + 1}, (_, i) => (first + i) * step);
}

// The layers that were ever largest, bottom first. A last, grey one takes the rest of `totals`, and
// restName(count) names it by the number of layers that it hides.
function largestLayers(layers, totals, restName) {
    const height = layer => layer.height ??= largest(layer.values, value => value);
    const ranked = layers.filter(height).sort((a, b) => height(b) - height(a));
    const kept = ranked.slice(0, MAX_LAYERS);
    const values =
        totals.map((total, index) => Math.max(0, total - sum(kept, layer => layer.values[index])));

    return [...kept, {name: restName(ranked.length - kept.length), tone: null, values}].filter(
        height);
}

// A scene for a Picture, whose items are `intervals`. Each layer has a name, a tone, and a value for
// every interval; `peaks`, if there are any, too. One that `isGrowing` has its `growth`.
// `marks` have a time and a title, and figures(interval) gives more pairs to describe one.
class TimeChart {
    hint = 'Arrow keys move. Enter keeps its figures below.';

    constructor({title, intervals, layers, peaks, marks = [], palette, figures = () => []}) {
        Object.assign(this, {title, intervals, layers, peaks, marks, palette, figures});
        // Nothing is known before the first interval's end, but a lone interval needs a width.
        this.start = Math.min(intervals[0][intervals.length > 1 ? 'end' : 'start'],
                              ...marks.map(mark => mark.time));
        this.end = Math.max(intervals.at(-1).end, this.start + 1);
        this.heights = intervals.map((_, index) => sum(layers, layer => layer.values[index]));
        this.top = 1.05 * Math.max(...peaks ?? [], ...this.heights, 1);
        this.chosen = state.row('time', intervals);
    }

    label({name, tone}) {
        return this.palette.label(tone, name);
    }

    layOut(width) {
        this.width = width;
        return CHART.height;
    }

    x(time) {
        const width = this.width - CHART.left - CHART.right;
        return CHART.left + width * (Math.min(time, this.end) - this.start) / (this.end - this.start);
    }

    y(amount) {
        return CHART.top + (CHART.height - CHART.top - CHART.bottom) * (1 - amount / this.top);
    }

    // A value is that at its interval's end, and holds until the next interval starts.
    trace(context, values) {
        this.intervals.forEach((interval, index) => {
            const start = index || this.intervals.length === 1 ? interval.start : interval.end;

            context.lineTo(this.x(Math.max(start, this.start)),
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
            context.fillRect(CHART.left, Math.round(this.y(amount)), this.x(this.end) - CHART.left,
                             1);
            context.globalAlpha = 1;
        }
        context.textAlign = 'center';
        for (const time of ticks(this.start, this.end, this.width / 100, TIME_STEPS))
            context.fillText(momentText(time), this.x(time), this.y(0) + CHART.bottom / 2 + 2);
    }

    paintLayers(context) {
        const edge = [...this.heights];

        for (const {tone, values} of [...this.layers].reverse()) {
            context.beginPath();
            this.trace(context, edge);
            context.lineTo(this.x(this.end), this.y(0));
            context.lineTo(this.x(this.intervals[0][edge.length > 1 ? 'end' : 'start']), this.y(0));
            context.fillStyle = this.palette.colour(tone);
            context.fill();
            values.forEach((value, index) => edge[index] -= value);
        }
    }

    paintMark(context, {time, title}) {
        const x = this.x(time);

        context.fillStyle = getComputedStyle(context.canvas).color;
        context.fillRect(x - 0.5, CHART.top - 4, 1, this.y(0) - CHART.top + 4);
        context.textAlign = x > this.width / 2 ? 'right' : 'left';
        context.fillText(title, x, 7);
    }

    paint(context) {
        this.paintAxes(context);
        this.paintLayers(context);
        this.marks.forEach(mark => this.paintMark(context, mark));
        if (this.chosen)
            this.paintMark(context, {time: this.chosen.end, title: ''});
        if (!this.peaks)
            return;
        context.beginPath();
        this.trace(context, this.peaks);
        context.strokeStyle = AXIS_COLOUR;
        context.setLineDash([4, 3]);
        context.stroke();
    }

    itemAt(x) {
        return heaviest(this.intervals, interval => -Math.abs(this.x(interval.end) - x));
    }

    boxOf(interval) {
        return {x: this.x(interval.end) - 1, y: CHART.top, width: 2, height: this.y(0) - CHART.top};
    }

    pairs(interval) {
        const index = this.intervals.indexOf(interval);

        return [
            [this.title, sizeText(this.heights[index])],
            ...[...this.layers].reverse().map(
                layer => [this.label(layer), sizeText(layer.values[index])]),
            ...this.figures(interval),
        ];
    }

    describe(interval) {
        return [element('b', `At ${momentText(interval.end)}`), figureList(this.pairs(interval))];
    }

    changesFor(interval) {
        return {time: interval === this.chosen ? null : interval.id};
    }

    first() {
        return this.chosen ?? this.intervals.at(-1);
    }

    step(interval, key) {
        return stepAlong(this.intervals, interval, key);
    }

    draw(label) {
        const entry = layer => element('span', this.label(layer), layer.isGrowing && growthCell(layer));

        return [
            new Picture(label, this).node,
            element('div.legend', this.layers.map(entry),
                    this.peaks && element('span.faint', '┄ peak within each interval')),
            this.chosen && element('div.interval', {role: 'status'}, this.describe(this.chosen)),
        ];
    }
}
