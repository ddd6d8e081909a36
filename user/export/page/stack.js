// The stack of a site or a timed event: `stack` holds indices of `frames`, innermost first.

const CUT_REASONS = {
    depth: '(cut at --depth)',
    no_unwind_info: '(cut: no way to unwind further)',
    stack_bytes: '(cut at --stack-bytes)',
    lost: '(cut: the rest of the stack was lost)',
    site_limit: '(all call sites past --max-sites)',
};
const NO_STACK = '(no call site)';
const BRIEF_FRAMES = 6;

function brief(text, length) {
    return text.length > length ? `${text.slice(0, length)}…` : text;
}

function sourceOf({file, line}) {
    return file && `${file}${line ? `:${line}` : ''}`;
}

// From the user's own function outward, since what lies inside it is mostly a library's.
function briefStack({stack, frames, stackEnd, ownDepth = 0, label}) {
    const names =
        Array.from(stack.slice(ownDepth, ownDepth + BRIEF_FRAMES), index => frames[index].name);

    return names.join(' ← ') || (CUT_REASONS[stackEnd] ?? label ?? NO_STACK);
}

function stackCell(holder) {
    const {stack, frames, ownDepth = 0} = holder;
    const text = briefStack(holder);
    const own = frames[stack[ownDepth]];

    return element('span.name', {title: text}, !own ? text : [
        ownDepth > 0 &&
            element('span.faint',
                    `${brief(frames[stack[0]].name, 24)} ← ${ownDepth > 1 ? '… ← ' : ''}`),
        element('b', own.name),
        text.slice(own.name.length),
    ]);
}

function frameLine(frame, isOwn) {
    return element(isOwn ? 'li.own' : 'li', {title: frame.address}, element('b', frame.name), element(
        'span.faint',
        frame.function && (frame.inlined ? ' (inlined)' : offsetText(frame.offset)),
        frame.function && frame.module && ` in ${frame.module}`,
        frame.file && ` at ${sourceOf(frame)}`));
}

function stackList({stack, frames, stackEnd, ownDepth}) {
    return element('ol.stack',
                   Array.from(stack, (index, depth) => frameLine(frames[index], depth === ownDepth)),
                   CUT_REASONS[stackEnd] && element('li.cut', CUT_REASONS[stackEnd]));
}

// What a search finds, in the flame graph and in the table alike: `has(site)`, and the `names` of
// the frames that match. Frames are shared by many stacks, so each is looked at once.
function siteSearch(process, wanted) {
    const address = addressIn(wanted);
    const names = new Set();
    const isMatch =
        frame => [frame.name, frame.module, sourceOf(frame)].some(text => mentions(text, wanted)) ||
                 address !== null && BigInt(frame.address) === address;
    const verdicts = new Map([process.frames, process.oldFrames ?? []].map(frames =>
        [frames, frames.map(frame => isMatch(frame) && Boolean(names.add(frame.name)))]));
    const has = ({stack, frames, category}) => {
        const matches = verdicts.get(frames);

        return stack.some(index => matches[index]) || mentions(category, wanted);
    };

    return {has, names};
}
