// The answer, which the page opens on: the verdict, the causes, and what they rest on.

const KIND_TITLES = {
    lost: 'Lost', held: 'Held', live: 'Live', retention: 'Retention', threads: 'Stacks', mapping: 'Mapped',
    shared: 'Shared memory', cache: 'Cache', copied: 'Copied', kernel: 'Kernel memory',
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
    const isTrouble = cause.kind === 'lost' || cause.isGrowing || cause.gain;
    const namesProcess = report.processes.length > 1 && !report.isService && report.causes.includes(cause);

    return element(
        isTrouble ? 'li.cause.trouble' : 'li.cause',
        element('div.size', element('span', KIND_TITLES[cause.kind]),
                element('strong', estimatedIf(cause.isEstimate, sizeText(cause.bytes))), causeGrowth(cause)),
        element('div', !isInVerdict && element('p.sentence', cause.text), figureList([
            namesProcess && ['Process', link('summary', ProcessView.changesFor(cause.process),
                                             `${cause.process.comm} ${cause.process.pid}`)],
            ...causeLinks(cause),
            ['Do', element('span.advice', cause.advice)],
        ])));
}

function causeList() {
    const {causes} = report;
    const notable = causes.filter((cause, index) => !index || cause.isGrowing || cause.kind === 'lost' ||
        cause.bytes >= LEAST_CAUSE_SHARE * cause.process.total.resident).slice(0, SHOWN_CAUSES);
    const hidden = causes.length - notable.length;
    const showsAll = hidden > 0 && state.flag('all-causes');

    return [
        element('ol.causes', (showsAll ? causes : notable).map(
            cause => causeItem(cause, cause === causes[0] && report.verdict.includes(cause.text)))),
        hidden > 0 && element('div.pager', button('all-causes', {'all-causes': showsAll ? null : 1},
                                                  showsAll ? 'Show fewer' : `Show ${counted(hidden, 'smaller cause')}`)),
    ];
}

// Memory that has gone again is in no cause, though it may be what hits a limit.
function peakRemark(process) {
    const moment = process.moments.findLast(moment => moment.column !== 'at-death');
    const end = Math.max(process.total.resident, process.total.malloc);
    const peak = process.total[moment?.column];

    return peak - end >= Math.max(4 * 2 ** 20, end / 4) && [
        `At ${momentText(moment.time)}, ${MOMENT_TITLES[moment.column]} was ${roundSizeText(peak)}, not all of it ` +
            'necessarily resident. ',
        link('ledger', {...ProcessView.changesFor(process), weight: moment.column, 'ledger.by': 'function'},
             'See what was live then'),
    ];
}

function remarkList(title, items) {
    const given = items.filter(Boolean);

    return given.length > 0 && [element('h3', title), element('ul.remarks', given.map(item => element('li', item)))];
}

function remarksOn(process) {
    return remarkList('Also', [peakRemark(process),
                               ...process.remarks.map(remark => [remark, remarkLink(process, remark)])]);
}

function causesSection() {
    const {lead} = report;
    // Those of an only process follow at once, as its warnings.
    const isWarning = text => report.processes.length === 1 && [lead.staleNotice, ...lead.warnings].includes(text);

    return section(
        'causes', 'Causes', null,
        element('p.verdict', report.verdict),
        report.circumstances && element('p', report.circumstances),
        lead?.lostEvents > 0 && element('p.banner.severe', inexactness(lead)),
        live(causeList),
        lead && [
            remarksOn(lead),
            remarkList('What it could not see', report.blindSpots.filter(text => !isWarning(text)).map(capitalised)),
            note(`For process ${lead.pid} (${lead.comm})${lead.exited ? ', which has ended' : ''}, this rests on ` +
                 `${lead.grounds}.`),
        ]);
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
