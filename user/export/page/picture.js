// Canvases that a mouse, a finger and the keyboard can all explore, and the tooltip that they share.

const tooltip = element('div', {id: 'tooltip', role: 'tooltip', ariaLive: 'polite', hidden: true});

function hideTooltip() {
    tooltip.hidden = true;
}

function showTooltip({clientX, clientY}, contents) {
    const margin = 14;

    tooltip.hidden = !contents;
    if (!contents)
        return;
    const {offsetWidth: width, offsetHeight: height} = fill(tooltip, contents);
    const below = clientY + margin + height < innerHeight;
    tooltip.style.left = `${Math.max(0, Math.min(clientX, innerWidth - width - margin))}px`;
    tooltip.style.top = `${Math.max(0, clientY + (below ? margin : -margin - height))}px`;
}

// `describe` takes the pointer's event, and returns the contents or null. A finger cannot hover, so
// what it taps is described until the next touch.
function withTooltip(node, describe) {
    const tap = node.onclick;

    node.onpointermove = event =>
        event.pointerType !== 'touch' && showTooltip(event, describe(event));
    node.onpointerleave = event => event.pointerType !== 'touch' && hideTooltip();
    node.onclick = event => {
        const contents = event.pointerType === 'touch' && describe(event);

        tap?.(event);
        showTooltip(event, contents);
    };
    return node;
}

// Marks an estimate, as the ≈ does in text.
function hatch(context, x, y, width, height) {
    context.save();
    context.beginPath();
    context.rect(x, y, width, height);
    context.clip();
    context.beginPath();
    for (let left = x - x % 8 - height; left < x + width; left += 8) {
        context.moveTo(left, y + height);
        context.lineTo(left + height, y);
    }
    context.strokeStyle = '#ffffff80';
    context.lineWidth = 2;
    context.stroke();
    context.restore();
}

// The item that a key leads to in a row of them. Undefined for other keys.
function stepAlong(items, item, key) {
    const index = items.indexOf(item);
    const to = {ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: items.length - 1}[key];

    return to === undefined ? undefined : items[to] ?? item;
}

// A canvas as wide as its place, which shows a scene of items. In CSS pixels, a scene has:
//   layOut(width), which returns the height; paint(context);
//   itemAt(x, y), boxOf(item), describe(item), and changesFor(item), for a click or Enter;
//   first(), where the keyboard starts; step(item, key); and `hint`, which names its keys.
class Picture {
    constructor(label, scene) {
        const itemAt = event => scene.itemAt(event.offsetX, event.offsetY);
        const canvas = named(label, element('canvas', {
            role: 'application', ariaLabel: label, tabIndex: 0, picture: this,
            onclick: event => this.choose(itemAt(event)),
            onkeydown: event => this.press(event),
            onfocus: () => canvas.matches(':focus-visible') && this.point(scene.first()),
            onblur: () => this.point(),
        }));

        withTooltip(canvas, event => itemAt(event) && scene.describe(itemAt(event)));
        Object.assign(this, {scene, canvas, cursor: element('div.cursor', {hidden: true})});
        this.node = element('div.picture', canvas, this.cursor);
    }

    fit() {
        const {canvas} = this;

        if (this.width === canvas.clientWidth)
            return;
        this.width = canvas.clientWidth;
        const height = this.scene.layOut(this.width);
        canvas.style.height = `${height}px`;
        canvas.width = this.width * devicePixelRatio;
        canvas.height = height * devicePixelRatio;
        const context = canvas.getContext('2d');
        context.scale(devicePixelRatio, devicePixelRatio);
        context.font = '12px system-ui, sans-serif';
        context.textBaseline = 'middle';
        this.scene.paint(context);
    }

    choose(item) {
        if (item)
            update(this.scene.changesFor(item));
    }

    // Moves the keyboard's cursor to an item, or with none hides it.
    point(item) {
        this.item = item;
        this.cursor.hidden = !item;
        if (!item)
            return hideTooltip();
        const {x, y, width, height} = this.scene.boxOf(item);
        Object.assign(this.cursor.style,
                      {left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px`});
        this.cursor.scrollIntoView({block: 'nearest'});
        const {left, bottom} = this.cursor.getBoundingClientRect();
        showTooltip({clientX: left, clientY: bottom - 10},
                    [this.scene.describe(item), note(this.scene.hint)]);
    }

    press(event) {
        const item = this.item ?? this.scene.first();

        if (!item || event.altKey || event.ctrlKey || event.metaKey)
            return;
        const next = this.scene.step(item, event.key);
        if (next)
            this.point(next);
        else if (event.key === 'Enter' || event.key === ' ')
            this.choose(item);
        else
            return event.key === 'Escape' ? this.point() : hideTooltip();
        event.preventDefault();
    }
}
