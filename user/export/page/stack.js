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

function briefStack({stack, frames, stackEnd}) {
    return stack.slice(0, BRIEF_FRAMES).map(index => frames[index].name).join(' ← ') ||
           (CUT_REASONS[stackEnd] ?? NO_STACK);
}

function frameLine(frame) {
    const source = frame.file && `${frame.file}${frame.line ? `:${frame.line}` : ''}`;

    return element('li', {title: frame.address}, element('b', frame.name), element(
        'span.faint',
        frame.function && (frame.inlined ? ' (inlined)' : `+${frame.offset}`),
        frame.function && frame.module && ` in ${frame.module}`,
        source && ` at ${source}`));
}

function stackList({stack, frames, stackEnd}) {
    return element('ol.stack', stack.map(index => frameLine(frames[index])),
                   CUT_REASONS[stackEnd] && element('li.cut', CUT_REASONS[stackEnd]));
}

// Returns a test of whether a stack has a frame that mentions `wanted`. Frames are shared by many
// stacks, so each is looked at once.
function stackMatcher(process, wanted, describe = frame => [frame.name, frame.module, frame.file]) {
    const verdicts = new Map([process.frames, process.oldFrames ?? []].map(frames =>
        [frames, frames.map(frame => describe(frame).some(text => mentions(text, wanted)))]));

    return ({stack, frames}) => {
        const matches = verdicts.get(frames);
        return stack.some(index => matches[index]);
    };
}
