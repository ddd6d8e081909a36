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

// A link can move the focus to it.
function section(id, title, controls, ...contents) {
    return element('section', {id, tabIndex: -1, ariaLabel: title},
                   element('header', element('h2', title), element('div.controls', controls)),
                   contents);
}

function note(...contents) {
    return element('p.note', contents);
}

function warning(...contents) {
    return element('p.banner.warning', element('b', 'Warning: '), contents);
}

function notMeasured() {
    return element('span.faint.unmeasured', 'not measured');
}

// A figure that was inferred or sampled never looks like one that was measured.
function estimatedIf(isEstimate, figure) {
    return isEstimate ? element('span.estimate', {title: 'An estimate'}, '≈', figure) : figure;
}

function changeCell(change, text) {
    return element(change > 0 ? 'span.grew' : change < 0 ? 'span.shrank' : 'span.faint.zero',
                   signed(change, text));
}

// Only growth that is beyond doubt stands out.
function growthCell({growth, isGrowing}) {
    return isGrowing ? changeCell(growth, rateText(growth))
                     : element('span.faint', {title: 'Not steady'},
                               growth ? signed(growth, rateText(growth)) : 'none');
}

function figureList(pairs) {
    return element('dl', pairs.filter(Boolean).map(
                             ([name, value]) => [element('dt', name), element('dd', value)]));
}

// Pairs of a name and a value, in a line.
function readingList(pairs) {
    return element('p.readings', pairs.filter(Boolean).map(
        ([name, value]) => element('span', element('span.faint', `${name} `), value)));
}

const MIN_BAR_SHARE = 0.002;

// Each part has a name, an amount and a colour, and may have `changes` for a click to make and be
// `isFaded`. `scale` is the amount that fills the width. A table always has the same for the
// keyboard.
function bar(parts, scale) {
    const total = sum(parts, part => part.amount);
    const isWide = part => part.amount > MIN_BAR_SHARE * scale;
    const narrow = parts.filter(part => part.amount && !isWide(part));
    const rest = {
        name: counted(narrow.length, 'smaller row'),
        amount: sum(narrow, part => part.amount),
        colour: greyColour()
    };
    const draw = ({name, amount, colour, changes, isFaded, isEstimate}) => withTooltip(
        element(`div.part${isFaded ? '.faded' : ''}${isEstimate ? '.hatched' : ''}`,
                {onclick: () => changes && update(changes),
                 style: {width: `${100 * amount / scale}%`, backgroundColor: colour}},
                amount > 0.05 * scale &&
                    [element('b', name), element('span', estimatedIf(isEstimate, sizeText(amount)))]),
        () => [element('b', name), estimatedIf(isEstimate, exactSizeText(amount)),
               `, ${shareText(amount, total)} of ${sizeText(total)}`]);

    return element('div.bar', parts.filter(isWide).map(draw), narrow.length > 0 && draw(rest));
}

const HUES = [212, 28, 152, 350, 268, 48, 186, 318, 92, 8, 236, 168];

function greyColour(lighter = 0) {
    return `hsl(215 12% ${68 + lighter}%)`;
}

// Gives each name a colour of its own, in the order of first use, and keeps it in every section.
class Palette {
    // `fixed` maps names to hues, and those near them go to no other name.
    constructor(names, fixed = new Map()) {
        const isNear = (one, other) => Math.abs((one - other + 540) % 360 - 180) < 20;

        this.fixed = fixed;
        this.hues = HUES.filter(hue => ![...fixed.values()].some(other => isNear(hue, other)));
        this.indices = new Map();
        for (const name of new Set(names))
            this.indices.set(name, this.indices.size);
    }

    // A null name is grey. `lighter` is in percentage points.
    colour(name, lighter = 0) {
        if (name === null)
            return greyColour(lighter);
        if (this.fixed.has(name))
            return `hsl(${this.fixed.get(name)} 78% ${62 + lighter}%)`;
        if (!this.indices.has(name))
            this.indices.set(name, this.indices.size);
        const index = this.indices.get(name);
        const round = Math.floor(index / this.hues.length) % 3;
        return `hsl(${this.hues[index % this.hues.length]} ${68 - 18 * round}% ${64 + lighter}%)`;
    }

    label(name, text = name) {
        return element('span.name', {title: text},
                       element('i.swatch', {style: {background: this.colour(name)}}), text);
    }
}
