// The tree behind a flame graph, of sites or of heap groups. A node finds its children only when
// they are wide enough to draw, so most of a large tree is never built.

// `shape` has nameAt(item, depth), which is undefined past the end of the item's path;
// amountOf(item); and toneOf(item), the name that colours it.
class TreeNode {
    constructor(name, parent, shape = parent.shape) {
        Object.assign(this, {name, parent, shape});
        this.depth = parent ? parent.depth + 1 : 0;
        this.items = [];
        this.amount = 0;
        this.width = 0; // in a diff, growth and shrinkage both take room
        this.tone = undefined; // null once its items have several
    }

    add(item) {
        const amount = this.shape.amountOf(item);

        this.items.push(item);
        if (!amount)
            return;
        const tone = this.shape.toneOf(item);
        this.tone = this.tone === undefined || this.tone === tone ? tone : null;
        this.amount += amount;
        this.width += Math.abs(amount);
    }

    // Widest first.
    children() {
        if (this.found)
            return this.found;
        const byName = new Map();
        for (const item of this.items) {
            const name = this.shape.nameAt(item, this.depth);
            if (name === undefined)
                continue;
            let child = byName.get(name);
            if (!child)
                byName.set(name, child = new TreeNode(name, this));
            child.add(item);
        }
        return this.found = [...byName.values()].sort((a, b) => b.width - a.width);
    }

    path() {
        const nodes = [];

        for (let node = this; node; node = node.parent)
            nodes.push(node);
        return nodes.reverse();
    }

    // For the address, which so stays short: an item that passes through it, and its depth.
    get id() {
        return this.parent && `${this.items[0].id}.${this.depth}`;
    }

    // The node at `depth` of an item's path, if the tree has it.
    find(item, depth) {
        if (depth === this.depth)
            return this;
        const name = this.shape.nameAt(item, this.depth);
        return this.children().find(child => child.name === name)?.find(item, depth);
    }

    // The node that a key of the state names, or else this one. `all` has the items in order of id.
    zoomed(key, all) {
        return state.read(key, text => {
            const [, id, depth] = /^(\d+)\.(\d+)$/.exec(text) ?? [];

            return all[id - 1] && this.find(all[id - 1], Number(depth));
        }) ?? this;
    }
}

// Items that weigh nothing are kept, so that a zoom outlasts a change of weight.
function treeOf(name, items, shape) {
    const root = new TreeNode(name, null, shape);

    items.forEach(item => root.add(item));
    return root;
}
