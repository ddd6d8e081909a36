// The parts that all sections are built from. Text only ever becomes a text node, never markup.

// element('td.number', {title: 'x'}, child, 'text'). Children that are null or false are left out.
function element(selector, ...contents) {
    const [tag, ...classes] = selector.split('.');
    const node = document.createElement(tag);

    node.classList.add(...classes);
    if (contents[0]?.constructor === Object) {
        const {style, ...properties} = contents.shift();
        Object.assign(node, properties);
        Object.assign(node.style, style);
    }
    return fill(node, contents);
}

function fill(node, ...children) {
    node.replaceChildren();
    for (const child of children.flat(Infinity)) {
        if (child)
            node.append(child);
    }
    return node;
}

function section(id, title, controls, ...contents) {
    return element('section', {id},
                   element('header', element('h2', title), element('div.controls', controls)),
                   contents);
}

function note(text) {
    return element('p.note', text);
}

// `options` is a list of [value, text].
function choice(label, options, chosen, onChange) {
    const items = options.map(([value, text]) => element('option', {value}, text));
    const select = element('select', {name: label, onchange: () => onChange(select.value)}, items);

    select.value = chosen;
    return element('label', label, select);
}

function columnChoice(label, columns, chosen, onChange) {
    return choice(label, columns.map(column => [column, COLUMN_TITLES[column]]), chosen, onChange);
}

function checkbox(label, checked, onChange) {
    const onchange = event => onChange(event.target.checked);

    return element('label', element('input', {type: 'checkbox', name: label, checked, onchange}),
                   label);
}

// Calls back with the text in lower case, at most once a frame.
function searchBox(hint, onChange) {
    let pending;
    const box = element('input', {type: 'search', placeholder: hint, ariaLabel: hint});

    box.oninput = () => {
        cancelAnimationFrame(pending);
        pending = requestAnimationFrame(() => onChange(box.value.trim().toLowerCase()));
    };
    return box;
}

function mentions(text, wanted) {
    return Boolean(text?.toLowerCase().includes(wanted));
}

const tooltip = element('div', {id: 'tooltip', role: 'tooltip', hidden: true});

function showTooltip(event, contents) {
    const margin = 14;

    tooltip.hidden = !contents;
    if (!contents)
        return;
    const {offsetWidth: width, offsetHeight: height} = fill(tooltip, contents);
    const below = event.clientY + margin + height < innerHeight;
    tooltip.style.left = `${Math.max(0, Math.min(event.clientX, innerWidth - width - margin))}px`;
    tooltip.style.top = `${Math.max(0, event.clientY + (below ? margin : -margin - height))}px`;
}

// `describe` takes the pointer's event, and returns the contents or null.
function withTooltip(node, describe) {
    node.onpointermove = event => showTooltip(event, describe(event));
    node.onpointerleave = () => tooltip.hidden = true;
    return node;
}

function figureList(pairs) {
    return element('dl', pairs.filter(Boolean).map(
                             ([name, value]) => [element('dt', name), element('dd', value)]));
}

// A canvas as wide as its place. `paint` gets a context in CSS pixels, and the width.
class Picture {
    constructor(label, height, paint) {
        this.height = height;
        this.paint = paint;
        this.canvas = element('canvas', {role: 'img', ariaLabel: label});
        this.canvas.style.height = `${height()}px`;
        new ResizeObserver(() => this.width !== this.canvas.clientWidth && this.draw())
            .observe(this.canvas);
    }

    draw() {
        const {canvas} = this;

        this.width = canvas.clientWidth;
        if (!this.width)
            return;
        canvas.style.height = `${this.height()}px`;
        canvas.width = this.width * devicePixelRatio;
        canvas.height = this.height() * devicePixelRatio;
        const context = canvas.getContext('2d');
        context.scale(devicePixelRatio, devicePixelRatio);
        context.font = '12px system-ui, sans-serif';
        context.textBaseline = 'middle';
        this.paint(context, this.width);
    }
}

const HUES = [212, 28, 152, 350, 268, 48, 186, 318, 92, 8, 236, 168];

// Gives each name a colour of its own, in the order of first use, and keeps it in every section.
class Palette {
    constructor(names) {
        this.indices = new Map();
        names.forEach(name => this.colour(name));
    }

    // A null name is grey. `lighter` is in percentage points.
    colour(name, lighter = 0) {
        if (name === null)
            return `hsl(215 12% ${68 + lighter}%)`;
        if (!this.indices.has(name))
            this.indices.set(name, this.indices.size);
        const index = this.indices.get(name);
        const round = Math.floor(index / HUES.length) % 3;
        return `hsl(${HUES[index % HUES.length]} ${68 - 18 * round}% ${64 + lighter}%)`;
    }

    label(name, text = name) {
        return element('span.name', {title: text},
                       element('i.swatch', {style: {background: this.colour(name)}}), text);
    }
}
