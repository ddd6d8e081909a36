// The tree behind a flame graph, of sites or of heap groups. A node finds its children only when
// they are wide enough to draw, so most of a large tree is never built.

// A leaf is an item with its `path` of names, its `amount`, and its `tone`, the name that colours it.
class TreeNode {
    constructor(name, parent) {
        this.name = name;
        this.parent = parent;
        this.depth = parent ? parent.depth + 1 : 0;
        this.leaves = [];
        this.amount = 0;
        this.width = 0; // in a diff, growth and shrinkage both take room
        this.tone = undefined; // null once its leaves have several
    }

    add(leaf) {
        this.leaves.push(leaf);
        if (!leaf.amount)
            return;
        this.tone = this.tone === undefined || this.tone === leaf.tone ? leaf.tone : null;
        this.amount += leaf.amount;
        this.width += Math.abs(leaf.amount);
    }

    get items() {
        return this.unwrapped ??= this.leaves.map(leaf => leaf.item);
    }

    // Widest first.
    children() {
        if (this.found)
            return this.found;
        const byName = new Map();
        for (const leaf of this.leaves) {
            if (this.depth >= leaf.path.length)
                continue;
            const name = leaf.path[this.depth];
            let child = byName.get(name);
            if (!child)
                byName.set(name, child = new TreeNode(name, this));
            child.add(leaf);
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
        return this.parent && `${this.leaves[0].item.id}.${this.depth}`;
    }

    // The node that a key of the state names, or else this one.
    zoomed(key) {
        return state.read(key, text => {
            const [, id, depth] = /^(\d+)\.(\d+)$/.exec(text) ?? [];
            const path = this.leaves.find(leaf => leaf.item.id === Number(id))?.path;
            const below = (node, name) => node.children().find(child => child.name === name);

            return depth <= path?.length ? path.slice(0, depth).reduce(below, this) : undefined;
        }) ?? this;
    }
}

// Items that weigh nothing are kept, so that a zoom outlasts a change of weight.
function treeOf(name, items, leafOf) {
    const root = new TreeNode(name, null);

    items.forEach(item => root.add(leafOf(item)));
    return root;
}
