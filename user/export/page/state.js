// The state of the view. It is kept in the address alone, as in "#sites?category=Cache&search=put",
// so a reload, Back and a copied link all give the same view. A control only sets keys, and what
// was drawn from those keys is drawn again.

// What a change of a key makes meaningless. A table also starts over when any key of its own changes.
const RESETS = {
    process: /^(cause|zoom|holder|time|allocator|(?!processes|cgroup|holdings|exits).*\.(page|row))$/,
    category: /^(cause|zoom|(sites|map|events)\.(page|row))$/,
    cause: /^(zoom|sites\.(page|row))$/,
    kind: /^sites\.(page|row)$/,
    search: /^sites\.(page|row)$/,
    weight: /^(sites|ledger)\.(page|sort)$/,
    inverted: /^zoom$/,
    'categories-first': /^zoom$/,
    'types-first': /^holder$/,
    holder: /^heap\.(page|row)$/,
    chart: /^time$/,
    cgroup: /^(cgroup|holdings)\./,
    allocator: /^waste\./,
};
const WHOLE_QUERY = Symbol('every key');

function isResetBy(changed, key) {
    const [table, part] = changed.split('.');

    return part ? !['page', 'row'].includes(part) && [`${table}.page`, `${table}.row`].includes(key)
                : RESETS[changed]?.test(key);
}

class ViewState {
    constructor() {
        this.followers = [];
        this.readAddress();
    }

    readAddress() {
        const [, place, query] = /^#?([\w-]*(?=\?|$))?\??(.*)$/s.exec(location.hash);

        this.place = place ?? '';
        this.query = new URLSearchParams(query);
        this.typedKey = null;
    }

    // Calls `draw` now, and again when a key that it read has changed.
    follow(draw) {
        const follower = {draw};

        (this.drawing?.inner ?? this.followers).push(follower);
        this.run(follower);
    }

    run(follower) {
        const outer = this.drawing;

        this.drawing = Object.assign(follower, {seen: new Map(), used: new Set(), inner: []});
        follower.draw();
        this.drawing = outer;
    }

    refresh(followers = this.followers) {
        for (const follower of followers) {
            if ([...follower.seen].some(([key, text]) => this.textOf(key) !== text))
                this.run(follower);
            else
                this.refresh(follower.inner);
        }
    }

    textOf(key) {
        return key === WHOLE_QUERY ? this.query.toString() : this.query.get(key);
    }

    // Undefined if the key is absent, or if `parse` makes nothing of it.
    read(key, parse = text => text) {
        const text = this.textOf(key);
        const value = text === null ? undefined : parse(text);

        this.drawing?.seen.set(key, text);
        if (value !== undefined)
            this.drawing?.used.add(key);
        return value;
    }

    oneOf(key, values) {
        return this.read(key, text => values.find(value => value === text));
    }

    flag(key, usual = false) {
        return (this.oneOf(key, ['0', '1']) ?? (usual ? '1' : '0')) === '1';
    }

    // The one of `rows` whose id the key has.
    row(key, rows) {
        return this.read(key, text => rows.find(row => String(row.id) === text));
    }

    // The keys that nothing on the page could use.
    strayKeys() {
        const usedBy = follower => [...follower.used, ...follower.inner.flatMap(usedBy)];
        const used = new Set(this.followers.flatMap(usedBy));

        return [...new Set(this.query.keys())].filter(key => !used.has(key));
    }

    // A change to null or '' removes its key.
    queryAfter(changes) {
        const query = new URLSearchParams(this.read(WHOLE_QUERY));
        const entries = Object.entries(changes).map(([key, value]) => [key, String(value ?? '')]);
        const changed = entries.filter(([key, text]) => text !== (query.get(key) ?? ''));

        for (const key of [...query.keys()]) {
            if (changed.some(([other]) => isResetBy(other, key)))
                query.delete(key);
        }
        entries.forEach(([key, text]) => text ? query.set(key, text) : query.delete(key));
        return query;
    }

    address(place, query) {
        return `#${place}${query.toString() && `?${query}`}`;
    }

    // A run of `isTyped` changes to one key is one step for Back.
    change(changes, place, isTyped) {
        const typedKey = isTyped ? Object.keys(changes)[0] : null;

        this.query = this.queryAfter(changes);
        this.place = place;
        this.refresh();
        this.strayKeys().forEach(key => this.query.delete(key));
        this.refresh();
        const address = this.address(place, this.query);
        const isSameStep = typedKey && typedKey === this.typedKey || address === location.hash;
        history[isSameStep ? 'replaceState' : 'pushState']({isVisited: true}, '', address);
        this.typedKey = typedKey;
    }
}

const state = new ViewState();
