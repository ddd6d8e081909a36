// The list to choose from when a snapshot holds several processes.

function chosenProcess() {
    return state.row('process', report.processes) ?? report.lead;
}

function processState(process) {
    return [
        isInexact(process) && 'not exact',
        process.oomKilled ? 'OOM-killed' : process.exited && 'exited',
        process.warnings.length > 0 && counted(process.warnings.length, 'warning'),
    ].filter(Boolean).join(', ');
}

function processColumns() {
    const usage = column => numberColumn(
        COLUMN_TITLES[column], process => isMeasured(process, column) ? process.total[column] : undefined,
        (_, process) => usageCell(column, process.total, isEstimated(process, column)));
    const grownOf = process => process.hasMalloc || report.latest.hasTouches ? process.grown : undefined;
    // A PSS of 0 is one that could not be read.
    const shared = (title, name) => report.processes.some(process => process[name]) &&
        numberColumn(title, process => process.pss ? process[name] : undefined, sizeText);

    return [
        textColumn('PID', process => process.pid, process => String(process.pid)),
        wideColumn('Process', process => process.comm, process => element(
            'span.name', {title: process.cmdline}, element('b', process.comm), ' ',
            element('span.faint', brief(process.cmdline, 120)))),
        textColumn('State', processState),
        usage('resident'), shared('PSS', 'pss'), shared('Private', 'unshared'),
        report.processes.some(grownOf) && numberColumn(
            'Grown', grownOf,
            (bytes, process) => estimatedIf(!process.hasMalloc && bytes, sizeText(bytes))),
        report.processes.some(process => process.hasMalloc) && usage('malloc'),
        usage('committed'),
    ];
}

function serviceTotals() {
    const members = report.processes.filter(process => !process.exited);
    const total = name => sizeText(sum(members, process => process[name]));

    return members.some(process => process.pss) && readingList([
        [`${counted(members.length, 'live process', 'live processes')}, by PSS, which counts a shared page once`,
         element('b', total('pss'))],
        ['Private', total('unshared')],
        ['Sum of RSS', total('rss')],
    ]);
}

function processesSection() {
    const {processes} = report;
    const lossy = processes.filter(process => process.lostEvents).length;

    return section('processes', 'Processes', searchBox('Filter by name, command or PID', 'processes.search'),
                   lossy > 0 && element('p.banner.severe', `Not exact: ${countText(lossy)} of them lost events.`),
                   report.isService && live(serviceTotals), live(() => {
        const wanted = searchedFor('processes.search');

        return new Table({
            key: 'processes', columns: processColumns(), outOf: processes.length, noun: 'processes',
            rows: processes.filter(({pid, comm, cmdline}) => mentions(`${pid} ${comm} ${cmdline}`, wanted)),
            sortBy: report.isService ? 'Private' : 'Resident', changesFor: ProcessView.changesFor,
            isChosen: process => process === chosenProcess(),
        }).node;
    }));
}

function exitsSection() {
    const traffic = column => numberColumn(COLUMN_TITLES[column], exits => exits[column],
                                           amount => amountText(column, amount));
    const columns = [
        textColumn('Process', exits => exits.comm),
        numberColumn('Exits', exits => exits.count, countText),
        numberColumn('OOM kills', exits => exits.oomKills, countText),
        numberColumn('Largest RSS', exits => exits.peakRss || undefined, sizeText),
        ...report.latest.hasBlocks ? ['allocations', 'allocated'].map(traffic) : [],
    ];

    return section('exits', 'Exited processes', null,
                   new Table({key: 'exits', columns, rows: report.exits, sortBy: 'Exits', noun: 'names'}).node);
}
