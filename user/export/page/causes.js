// The answer, which the page opens on: the verdict, the causes, and what they rest on.

const KIND_TITLES = {
    lost: 'Lost', held: 'Held', live: 'Live', retention: 'Retention', threads: 'Stacks',
    mapping: 'Mapped', shared: 'Shared memory', cache: 'Cache', copied: 'Copied',
    kernel: 'Kernel memory',
};
const SHOWN_CAUSES = 5;
// As in the text, one that stands still waits behind a button below this share of RSS.
const LEAST_CAUSE_SHARE = 0.05;

function causeGrowth(cause) {
    if (cause.gain)
        return element('span.grew', 'just gained');
    if (cause.isGrowing)
        return growthCell(cause);
    return element('span.faint', cause.hasGrowth ? 'not growing steadily' : 'growth not measured');
}

function causeItem(cause, isInVerdict) {
    const {process} = cause;
    const isTrouble = cause.kind === 'lost' || cause.isGrowing || cause.gain;
    const namesProcess =
        report.processes.length > 1 && !report.isService && report.causes.includes(cause);
    const size = element('strong', estimatedIf(cause.isEstimate, sizeText(cause.bytes)));
    const facts = figureList([
        namesProcess &&
            ['Process', processLink(process, 'summary', {}, `${process.comm} ${process.pid}`)],
        ...causeLinks(cause),
        ['Do', element('span.advice', cause.advice)],
    ]);

    return element(
        isTrouble ? 'li.cause.trouble' : 'li.cause',
        element('div.size', element('span', KIND_TITLES[cause.kind]), size, causeGrowth(cause)),
        element('div', !isInVerdict && element('p.sentence', cause.text), facts));
}

function isNotable(cause, index) {
    return !index || cause.isGrowing || cause.kind === 'lost' ||
           cause.bytes >= LEAST_CAUSE_SHARE * cause.process.total.resident;
}

function causeList() {
    const {causes, verdict} = report;
    const notable = causes.filter(isNotable).slice(0, SHOWN_CAUSES);
    const hidden = causes.length - notable.length;
    const showsAll = hidden > 0 && state.flag('all-causes');
    const item = (cause, index) => causeItem(cause, !index && verdict.includes(cause.text));
    const toggle = button('all-causes', {'all-causes': showsAll ? null : 1},
                          showsAll ? 'Show fewer' : `Show ${counted(hidden, 'more cause')}`);

    return [element('ol.causes', (showsAll ? causes : notable).map(item)),
            hidden > 0 && element('div.pager', toggle)];
}

// Memory that has gone again is in no cause, though it may be what hits a limit.
function peakRemark(process) {
    const {column, time} = process.moments.findLast(({column}) => column !== 'at-death') ?? {};
    const end = Math.max(process.total.resident, process.total.malloc);
    const peak = process.total[column];
    const changes = {weight: column, 'ledger.by': 'function'};

    return peak - end >= Math.max(4 * 2 ** 20, end / 4) && [
        `At ${momentText(time)}, ${MOMENT_TITLES[column]} was ${roundSizeText(peak)}, `,
        'not all of it necessarily resident. ',
        processLink(process, 'ledger', changes, 'See what was live then'),
    ];
}

function remarkList(title, items) {
    const given = items.filter(Boolean);

    return given.length > 0 &&
           [element('h3', title), element('ul.remarks', given.map(item => element('li', item)))];
}

function remarksOn(process) {
    const remarks = process.remarks.map(remark => [remark, remarkLink(process, remark)]);

    return remarkList('Also', [peakRemark(process), ...remarks]);
}

function grounds(lead) {
    // Those of an only process follow at once, as its warnings.
    const warnings = report.processes.length === 1 ? [lead.staleNotice, ...lead.warnings] : [];
    const spots = report.blindSpots.filter(text => !warnings.includes(text));

    return [
        remarkList('What it could not see', spots.map(capitalised)),
        note(`For process ${lead.pid} (${lead.comm})`, lead.exited && ', which has ended',
             `, this rests on ${lead.grounds}.`),
    ];
}

function causesSection() {
    const {lead, verdict, circumstances} = report;

    return section('causes', 'Causes', null, element('p.verdict', verdict),
                   circumstances && element('p', circumstances),
                   lead?.lostEvents > 0 && element('p.banner.severe', inexactness(lead)),
                   live(causeList), lead && [remarksOn(lead), grounds(lead)]);
}

// For one process among several, whose causes may all rank below the others'.
function ownCauses(process) {
    const isShown = state.flag('own-causes');

    return process.causes.length > 0 && [
        isShown && element('ol.causes', process.causes.map(cause => causeItem(cause, false))),
        element('div.pager', button('own-causes', {'own-causes': isShown ? null : 1},
                                    isShown ? 'Hide its own causes' : 'Show its own causes')),
    ];
}
