// The controls, which change the state, and how the page keeps its place and its focus meanwhile.

// A part of the page that follows the keys that `contents` reads.
function live(contents) {
    const node = element('div.live');

    state.follow(() => fill(node, contents()));
    return node;
}

// A control that is drawn again gets the focus back by this name, which is unique in its section.
function named(name, control) {
    control.dataset.control = name;
    return control;
}

function fitToWindow() {
    const {style} = document.documentElement;

    style.scrollPaddingTop = `${document.querySelector('nav').offsetHeight + 8}px`;
    document.querySelectorAll('canvas').forEach(canvas => canvas.picture.fit());
}

// Leaves the section that has the focus, or else the first in sight, where it is on the screen,
// whatever changes above it.
function keepingPlace(redraw) {
    const focused = document.activeElement;
    const place = focused.closest('section');
    const anchor = place ?? (scrollY > 0 ? [...document.querySelectorAll('section')]
        .find(section => section.getBoundingClientRect().bottom > innerHeight / 4) : null);
    const top = anchor?.getBoundingClientRect().top;

    hideTooltip();
    redraw(place?.id ?? state.place);
    fitToWindow();
    const now = anchor && document.getElementById(anchor.id);
    if (now)
        scrollBy(0, now.getBoundingClientRect().top - top);
    if (focused.isConnected)
        return;
    const controls = [...now?.querySelectorAll('[data-control]') ?? []];
    (controls.find(control => control.dataset.control === focused.dataset.control) ?? now ??
     document.querySelector('nav a'))?.focus({preventScroll: true});
}

function update(changes, isTyped = false) {
    keepingPlace(place => state.change(changes, place, isTyped));
}

function showPlace() {
    const place = document.getElementById(state.place);

    place?.scrollIntoView();
    place?.focus({preventScroll: true});
}

// To a section, with changes. It can be copied, or opened in a new tab.
function link(place, changes, ...contents) {
    const node = element('a', contents);

    state.follow(() => node.href = state.address(place, state.queryAfter(changes)));
    node.onclick = event => {
        event.stopPropagation();
        if (event.ctrlKey || event.metaKey || event.shiftKey)
            return;
        event.preventDefault();
        keepingPlace(() => state.change(changes, place));
        showPlace();
    };
    return node;
}

// With null changes it does nothing, but unlike a disabled button it can keep the focus.
function button(name, changes, ...contents) {
    return named(name, element(
        'button', {ariaDisabled: !changes, onclick: () => changes && update(changes)}, contents));
}

// `options` is a list of [value, text], and chosen() gives the value that is in force.
function choice(label, key, options, chosen) {
    const items = options.map(([value, text]) => element('option', {value}, text));
    const select =
        element('select', {name: label, onchange: () => update({[key]: select.value})}, items);

    state.follow(() => select.value = chosen() ?? '');
    return element('label', label, named(key, select));
}

function columnChoice(label, key, columns, chosen) {
    return choice(label, key, columns.map(column => [column, COLUMN_TITLES[column]]), chosen);
}

// Of `names`, or all of them.
function filterChoice(label, key, names) {
    return choice(label, key, [['', 'all'], ...names.map(name => [name, name])],
                  () => state.oneOf(key, names));
}

function checkbox(label, key, usual = false) {
    const onchange = () => update({[key]: box.checked === usual ? null : Number(box.checked)});
    const box = element('input', {type: 'checkbox', name: label, onchange});

    state.follow(() => box.checked = state.flag(key, usual));
    return element('label', named(key, box), label);
}

// It sets its key at most once a frame.
function searchBox(hint, key) {
    const box = element('input', {type: 'search', placeholder: hint, ariaLabel: hint});
    let pending;

    box.oninput = () => {
        cancelAnimationFrame(pending);
        pending = requestAnimationFrame(() => update({[key]: box.value}, true));
    };
    state.follow(() => {
        const text = state.read(key) ?? '';

        if (box.value !== text)
            box.value = text;
    });
    return named(key, box);
}

function searchedFor(key) {
    return (state.read(key) ?? '').trim().toLowerCase();
}

function mentions(text, wanted) {
    return Boolean(text?.toLowerCase().includes(wanted));
}

// As debuggers, maps files and the text report print one: "[0x00007ff2f46cc24a] main",
// "7ff2f46cc24a".
function addressIn(wanted) {
    const digits =
        /^(?:#\d+\s+)?\W*(?:0x([\da-f]+)|([\da-f]{6,}))(?!\w)/.exec(wanted.replace(/[`_]/g, ''));

    return digits && BigInt(`0x${digits[1] ?? digits[2]}`);
}
