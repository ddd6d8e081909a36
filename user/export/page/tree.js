// The tree behind the flame graph. A node finds its children only when they are wide enough to
// draw, so most of a large tree is never built.

// For each category, a site with no stack that holds what its sites do not: memory from before
// the attach, or all of it at level summary. With them the sites add up to the total.
function remainders(process, column) {
    const rest = new Map(process.categories.map(row => [row.name, row[column]]));

    for (const site of process.sites) {
        // A peak cannot be divided, so it stays only where no site has one.
        const taken = column === 'peak' && site.peak ? Infinity : site[column];
        rest.set(site.category, rest.get(site.category) - taken);
    }
    return [...rest].map(([category, amount]) => ({
        category, stack: [], frames: process.frames,
        [column]: process.isDiff ? amount : Math.max(0, amount),
    }));
}

// The name at `depth` of a site's path from the root, or undefined past its end.
function pathName(site, depth, {byCategory, inverted}) {
    const {stack, frames} = site;

    if (byCategory || !stack.length && !site.stackEnd) {
        if (!depth)
            return site.category;
        depth--;
    }
    const ending = CUT_REASONS[site.stackEnd] ?? (stack.length ? undefined : NO_STACK);
    const index = inverted ? depth : stack.length - depth - (ending ? 0 : 1);
    return index === stack.length ? ending : frames[stack[index]]?.name;
}

class CallNode {
    constructor(name, parent, shape = parent.shape) {
        Object.assign(this, {name, parent, shape});
        this.depth = parent ? parent.depth + 1 : 0;
        this.sites = [];
        this.amount = 0;
        this.width = 0; // in a diff, growth and shrinkage both take room
    }

    add(site) {
        const amount = site[this.shape.column];

        // Null once its sites are of several categories.
        this.category = !this.sites.length || this.category === site.category ? site.category : null;
        this.sites.push(site);
        this.amount += amount;
        this.width += Math.abs(amount);
    }

    // Widest first.
    children() {
        if (this.found)
            return this.found;
        const byName = new Map();
        for (const site of this.sites) {
            const name = pathName(site, this.depth, this.shape);
            if (name === undefined)
                continue;
            let child = byName.get(name);
            if (!child)
                byName.set(name, child = new CallNode(name, this));
            child.add(site);
        }
        return this.found = [...byName.values()].sort((a, b) => b.width - a.width);
    }

    path() {
        const nodes = [];

        for (let node = this; node; node = node.parent)
            nodes.push(node);
        return nodes.reverse();
    }
}

// `shape` has `column`, `byCategory` and `inverted`. A null `category` means all.
function callTree(process, category, shape) {
    const root = new CallNode(category ?? 'all', null, {...shape});

    for (const site of [...process.sites, ...remainders(process, shape.column)]) {
        if (site[shape.column] && (category === null || site.category === category))
            root.add(site);
    }
    return root;
}
