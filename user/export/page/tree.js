// The tree behind a flame graph, of sites or of heap groups. A node finds its children only when
// they are wide enough to draw, so most of a large tree is never built.

// `leaves` are indices of the tree's items, which treeOf() describes. Tens of thousands of objects
// would be a cache miss each at every level.
class TreeNode {
    constructor(name, parent, tree = parent.tree) {
        this.name = name;
        this.parent = parent;
        this.tree = tree;
        this.depth = parent ? parent.depth + 1 : 0;
        this.leaves = [];
        this.amount = 0;
        this.width = 0; // in a diff, growth and shrinkage both take room
        this.tone = undefined; // null once its leaves have several
    }

    add(leaf) {
        const amount = this.tree.amounts[leaf];
        const tone = this.tree.tones[leaf];

        this.leaves.push(leaf);
        if (!amount)
            return;
        this.tone = this.tone === undefined || this.tone === tone ? tone : null;
        this.amount += amount;
        this.width += Math.abs(amount);
    }

    get items() {
        return this.unwrapped ??= this.leaves.map(leaf => this.tree.items[leaf]);
    }

    // Widest first.
    children() {
        if (this.found)
            return this.found;
        const byName = new Map();
        for (const leaf of this.leaves) {
            const name = this.tree.nameAt(leaf, this.depth);
            if (name === undefined)
                continue;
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
        return this.parent && `${this.tree.items[this.leaves[0]].id}.${this.depth}`;
    }

    // Of the root: the node that a key of the state names, or else the root.
    zoomed(key) {
        return state.read(key, text => {
            const [, id, depth] = /^(\d+)\.(\d+)$/.exec(text) ?? [];
            const leaf = this.items.findIndex(item => item.id === Number(id));
            let node = leaf < 0 ? undefined : this;

            while (node?.depth < depth) {
                const name = this.tree.nameAt(leaf, node.depth);
                node = node.children().find(child => child.name === name);
            }
            return node;
        }) ?? this;
    }
}

// Each item has an amount, and a tone, the name that colours it. nameAt(index, depth) gives the names
// on the way from the root to it, and undefined past the last. Items that weigh nothing are kept, so
// that a zoom outlasts a change of weight.
function treeOf(name, tree) {
    const root = new TreeNode(name, null, tree);

    tree.items.forEach((_, index) => root.add(index));
    return root;
}
