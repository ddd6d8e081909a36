// The list to choose from when a snapshot holds several processes.

function processState(report, process) {
    return [
        isInexact(report, process) && 'NOT EXACT',
        process.oomKilled ? 'OOM-killed' : process.exited && 'exited',
        process.warnings.length > 0 && counted(process.warnings.length, 'warning'),
    ].filter(Boolean).join(', ');
}

function processColumns(report) {
    const usage = column => numberColumn(
        COLUMN_TITLES[column], process => process.total[column],
        (_, process) => isMeasured(process, column) ? usageCell(column, process.total)
                                                    : element('span.faint', 'not measured'));
    const optional = (title, key) => report.processes.some(key) && numberColumn(
        title, key, bytes => bytes ? sizeText(bytes) : '');

    return [
        {...numberColumn('PID', process => process.pid, String), ascending: true},
        textColumn('Process', process => process.comm),
        textColumn('State', process => processState(report, process)),
        usage('resident'),
        optional('PSS', process => process.pss),
        optional('Grown', process => process.grown),
        report.processes.some(process => process.hasMalloc) && usage('malloc'),
        usage('committed'),
    ].filter(Boolean);
}

function processesSection(report, isChosen, onChoose) {
    const inexact = report.processes.filter(process => isInexact(report, process)).length;
    const table = new Table({
        columns: processColumns(report), rows: report.processes, sortBy: 'Resident',
        noun: 'processes', isChosen, onChoose,
    });
    const search = searchBox('Filter by name, command or PID', wanted => table.filter(
        process => mentions(`${process.pid} ${process.comm} ${process.cmdline}`, wanted)));

    return section('processes', counted(report.processes.length, 'process', 'processes'), search,
                   inexact > 0 && element('p.banner.severe', `Not exact: ${inexact} of them.`),
                   table.node);
}

function exitsSection(report) {
    const columns = [
        textColumn('Process', exits => exits.comm),
        numberColumn('Exits', exits => exits.count, countText),
        numberColumn('OOM kills', exits => exits.oomKills, countText),
        numberColumn('Largest RSS', exits => exits.peakRss, sizeText),
        ...report.latest.hasTouches ? [] : ['allocations', 'allocated'].map(usageColumn),
    ];

    return section('exits', 'Exited processes', null,
                   new Table({columns, rows: report.exits, sortBy: 'Exits', noun: 'names'}).node);
}
