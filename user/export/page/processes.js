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
        COLUMN_TITLES[column],
        process => isMeasured(process, column) ? process.total[column] : undefined,
        (_, process) => usageCell(column, process.total, isEstimated(process, column)));
    const grownOf = process =>
        process.hasMalloc || report.latest.hasTouches ? process.grown : undefined;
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
        ['Live processes', countText(members.length)],
        ['By PSS, which counts a shared page once', element('b', total('pss'))],
        ['Private', total('unshared')],
        ['Sum of RSS', total('rss')],
    ]);
}

function processTable() {
    const wanted = searchedFor('processes.search');
    const isMatch = ({pid, comm, cmdline}) => mentions(`${pid} ${comm} ${cmdline}`, wanted);

    return table({
        key: 'processes', columns: processColumns(), rows: report.processes.filter(isMatch),
        outOf: report.processes.length, sortBy: report.isService ? 'Private' : 'Resident',
        noun: 'processes', changesFor: processChoice, isChosen: row => row === chosenProcess(),
    });
}

function processesSection() {
    const lossy = report.processes.filter(process => process.lostEvents).length;

    return section(
        'processes', 'Processes', searchBox('Filter by name, command or PID', 'processes.search'),
        lossy > 0 && element('p.banner.severe', `Not exact: ${lossy} of them lost events.`),
        report.isService && live(serviceTotals), live(processTable));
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

    return section(
        'exits', 'Exited processes', null,
        table({key: 'exits', columns, rows: report.exits, sortBy: 'Exits', noun: 'names'}));
}
