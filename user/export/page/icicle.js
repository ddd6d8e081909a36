// Draws a tree as a flame graph, with the node in focus at the top.

const FLAME = {row: 19, touchRow: 28, maxRows: 100, minPixels: 1.5, minTextPixels: 28, maxCrumbs: 5};
const FLAME_TEXT_COLOUR = '#14181f';
const MATCH_COLOUR = '#f266e0';

// Tells neighbours of one colour apart.
function shadeOf(name) {
    let hash = 0;

    for (let i = 0; i < Math.min(name.length, 64); i++)
        hash = (hash * 31 + name.charCodeAt(i)) % 1009;
    return 4 + hash % 14;
}

// A scene for a Picture, whose items are boxes. A zoom sets `key`. The other options take a node:
// figures() gives the pairs that describe it.
class Icicle {
    hint = 'Arrow keys move. Enter zooms in, or on the top row out.';

    constructor({key, focus, palette, isMarked, isEstimate, figures}) {
        Object.assign(this, {key, focus, palette, isMarked, isEstimate, figures});
        this.rowHeight = matchMedia('(pointer: coarse)').matches ? FLAME.touchRow : FLAME.row;
    }

    layOut(pixels) {
        const {focus} = this;

        this.rows = [];
        if (focus.width)
            this.place({node: focus, x: 0, y: 0, width: pixels}, pixels / focus.width);
        return this.rows.length * this.rowHeight;
    }

    // Depth first, so that the stacks of a branch are still in the processor's cache.
    place(above, scale) {
        const row = above.y / this.rowHeight;
        let {x} = above;

        (this.rows[row] ??= []).push(above);
        above.below = [];
        for (const node of row + 1 < FLAME.maxRows ? above.node.children() : []) {
            const width = node.width * scale;
            if (width < FLAME.minPixels)
                break;
            above.below.push({node, above, x, y: above.y + this.rowHeight, width});
            x += width;
        }
        above.below.forEach(box => this.place(box, scale));
    }

    colourOf(node) {
        if (node.parent && this.isMarked(node))
            return MATCH_COLOUR;
        if (!report.isDiff)
            return this.palette.colour(node.tone, shadeOf(node.name));
        const strength = Math.abs(node.amount) / node.width;
        return `hsl(${node.amount > 0 ? 6 : 205} ${80 * strength}% ${66 + shadeOf(node.name)}%)`;
    }

    paint(context) {
        for (const {node, x, y, width} of this.rows.flat()) {
            context.fillStyle = this.colourOf(node);
            context.fillRect(x, y, width - 0.5, this.rowHeight - 1);
            if (this.isEstimate(node))
                hatch(context, x, y, width - 0.5, this.rowHeight - 1);
            if (width < FLAME.minTextPixels)
                continue;
            context.save();
            context.beginPath();
            context.rect(x, y, width - 4, this.rowHeight);
            context.clip();
            context.fillStyle = FLAME_TEXT_COLOUR;
            context.fillText(node.name.slice(0, width / 3), x + 4, y + this.rowHeight / 2);
            context.restore();
        }
    }

    itemAt(left, top) {
        return this.rows[Math.floor(top / this.rowHeight)]
            ?.find(({x, width}) => x <= left && left < x + width);
    }

    boxOf(box) {
        return {...box, height: this.rowHeight};
    }

    describe({node}) {
        return [element('b', node.name), figureList(this.figures(node))];
    }

    // The top row leads back up.
    changesFor({node}) {
        return {[this.key]: (node === this.focus ? node.parent : node)?.id};
    }

    first() {
        return this.rows[0]?.[0];
    }

    step(box, key) {
        if (key === 'ArrowUp' || key === 'ArrowDown')
            return (key === 'ArrowUp' ? box.above : box.below[0]) ?? box;
        return stepAlong(this.rows[box.y / this.rowHeight], box, key);
    }

    crumbs() {
        const path = this.focus.path();
        const skipped = path.splice(1, Math.max(0, path.length - FLAME.maxCrumbs));
        const crumb = node =>
            Object.assign(button(`crumb ${node.depth}`,
                                 node === this.focus ? null : {[this.key]: node.id}, node.name),
                          {title: node.name});

        return element('div.crumbs', path.map((node, index) =>
            [index === 1 && skipped.length > 0 && '› …', index > 0 && '›', crumb(node)]));
    }

    // With its crumbs, and a line of figures.
    draw(label, ...status) {
        return [element('div.caption', this.crumbs(), element('p.note', {role: 'status'}, status)),
                this.focus.width > 0 && new Picture(label, this).node];
    }
}
