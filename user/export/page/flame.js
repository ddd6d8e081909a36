// The flame graph, with the root at the top.

const FLAME = {row: 19, maxRows: 100, minPixels: 1.5, minTextPixels: 28, maxCrumbs: 5};
const FLAME_TEXT_COLOUR = '#14181f';
const MATCH_COLOUR = '#f266e0';
const DIFF_WEIGHTS = ['malloc', 'count', 'resident', 'committed', 'reserved'];

// Tells neighbours of one category apart.
function shadeOf(name) {
    let hash = 0;

    for (let i = 0; i < Math.min(name.length, 64); i++)
        hash = (hash * 31 + name.charCodeAt(i)) % 1009;
    return 4 + hash % 14;
}

class FlameGraph {
    constructor(view, column) {
        this.view = view;
        this.shape = {column, byCategory: false, inverted: false};
        this.wanted = '';
        this.crumbs = element('div.crumbs');
        this.status = element('p.note', {role: 'status'});
        this.picture = new Picture('Flame graph', () => this.layOut().length * FLAME.row,
                                   context => this.paint(context));
        const {canvas} = this.picture;
        withTooltip(canvas, event => this.describe(this.nodeAt(event)));
        canvas.onclick = event => this.click(this.nodeAt(event));
        this.rebuild();
    }

    rebuild(changes = {}) {
        Object.assign(this.shape, changes);
        this.root = callTree(this.view.process, this.view.category, this.shape);
        this.zoom(this.root);
    }

    // The top row leads back up.
    click(node) {
        if (node)
            this.zoom(node === this.focus ? node.parent ?? node : node);
    }

    zoom(node) {
        const path = node.path();
        const skipped = path.splice(1, Math.max(0, path.length - FLAME.maxCrumbs));
        const crumb = step => element(
            'button', {title: step.name, disabled: step === node, onclick: () => this.zoom(step)},
            step.name);

        this.focus = node;
        tooltip.hidden = true;
        fill(this.crumbs, path.map((step, index) =>
            [index === 1 && skipped.length > 0 && '› …', index > 0 && '›', crumb(step)]));
        this.search(this.wanted);
    }

    search(wanted) {
        const {focus} = this;

        this.wanted = wanted;
        fill(this.status, `${COLUMN_TITLES[this.shape.column]}: `,
             element('b', this.exactText(focus.amount)),
             this.shape.column === 'peak' && ', the sum of peaks reached at different times',
             wanted && this.matchText());
        this.picture.draw();
    }

    matchText() {
        const matches = stackMatcher(this.view.process, this.wanted, frame => [frame.name]);
        const showsCategory = site => this.shape.byCategory || !site.stackEnd;
        const sites = this.focus.sites.filter(site =>
            matches(site) || showsCategory(site) && mentions(site.category, this.wanted));
        const amountOf = site => site[this.shape.column];
        const share = shareText(sum(sites, site => Math.abs(amountOf(site))), this.focus.width);

        return ['. Matching stacks: ', element('mark', this.exactText(sum(sites, amountOf))),
                ` (${share}) in ${counted(sites.length, 'site')}`];
    }

    exactText(amount) {
        const text = isCount(this.shape.column) ? countText(amount) : exactSizeText(amount);

        return this.view.process.isDiff ? signed(amount, text) : text;
    }

    // Rows of {node, x, width}, in pixels.
    layOut() {
        const pixels = this.picture?.width;

        this.rows = [];
        let row = pixels && this.focus.width ? [{node: this.focus, x: 0, width: pixels}] : [];
        while (row.length && this.rows.length < FLAME.maxRows) {
            this.rows.push(row);
            row = row.flatMap(box => this.boxesBelow(box, pixels / this.focus.width));
        }
        return this.rows;
    }

    boxesBelow({node: parent, x}, scale) {
        const boxes = [];

        for (const node of parent.children()) {
            const width = node.width * scale;
            if (width < FLAME.minPixels)
                break;
            boxes.push({node, x, width});
            x += width;
        }
        return boxes;
    }

    colourOf(node) {
        if (this.wanted && node.parent && mentions(node.name, this.wanted))
            return MATCH_COLOUR;
        if (!this.view.process.isDiff)
            return this.view.palette.colour(node.category, shadeOf(node.name));
        const strength = Math.abs(node.amount) / node.width;
        return `hsl(${node.amount > 0 ? 6 : 205} ${80 * strength}% ${66 + shadeOf(node.name)}%)`;
    }

    paint(context) {
        this.rows.forEach((row, depth) => {
            const y = depth * FLAME.row;

            for (const {node, x, width} of row) {
                context.fillStyle = this.colourOf(node);
                context.fillRect(x, y, width - 0.5, FLAME.row - 1);
                if (width < FLAME.minTextPixels)
                    continue;
                context.save();
                context.beginPath();
                context.rect(x, y, width - 4, FLAME.row);
                context.clip();
                context.fillStyle = FLAME_TEXT_COLOUR;
                context.fillText(node.name.slice(0, width / 3), x + 4, y + FLAME.row / 2);
                context.restore();
            }
        });
    }

    nodeAt({offsetX, offsetY}) {
        return this.rows[Math.floor(offsetY / FLAME.row)]
            ?.find(({x, width}) => x <= offsetX && offsetX < x + width)?.node;
    }

    describe(node) {
        return node && [element('b', node.name), figureList([
            [COLUMN_TITLES[this.shape.column], this.exactText(node.amount)],
            ['Share', shareText(node.width, this.root.width)],
            ['Sites', countText(node.sites.length)],
            ['Category', node.category ?? 'several'],
        ])];
    }
}

function flameSection(view) {
    const {report, process} = view;
    const weights = measuredColumns(process, process.isDiff ? DIFF_WEIGHTS : USAGE_COLUMNS);
    const column = weights.includes(report.weight) ? report.weight : weights[0];
    const graph = new FlameGraph(view, column);

    view.onCategory(() => graph.rebuild());
    return section('flame', 'Flame graph', [
        searchBox('Search functions', wanted => graph.search(wanted)),
        view.categoryChoice(),
        columnChoice('Weigh by', weights, column, column => graph.rebuild({column})),
        checkbox('Categories first', false, byCategory => graph.rebuild({byCategory})),
        checkbox('Inverted', false, inverted => graph.rebuild({inverted})),
    ], element('div.caption', graph.crumbs, graph.status), graph.picture.canvas,
       process.isDiff && note('Width is the size of the changes. Red grew, and blue shrank.'));
}
