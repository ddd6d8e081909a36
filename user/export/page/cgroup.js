// A cgroup's ledger against its limit.

const NOTABLE_AGE = 10e9;

function cgroupName(cgroup) {
    return capitalised(cgroup.label ?? 'no memory cgroup');
}

// Whether it is the targets' own, or is in trouble, and so belongs beside the causes.
function isCgroupNotable({isOwn, isFilling, limit, headroom}) {
    return isOwn || limit > 0 && (isFilling || headroom < limit / 10);
}

// A cgroup empties as its process ends, so the look that is kept is from before that.
function lastLook({age, path}) {
    const members = report.processes.filter(process => process.cgroup === path);
    const hasEnded = members.some(process => process.oomKilled) ||
                     members.length > 0 && members.every(process => process.exited);

    return (hasEnded || age >= NOTABLE_AGE) && [
        ', ',
        element('b',
                `as seen ${durationText(age)} before the ${hasEnded ? 'trace ended' : 'report'}`)
    ];
}

function cgroupBar(cgroup, palette) {
    const {rows, usage, limit} = cgroup;
    const parts = [...rows].sort((a, b) => a.isReclaimable - b.isReclaimable).map(row => ({
        name: row.contents, amount: row.bytes, colour: palette.colour(row.contents),
        isFaded: row.isReclaimable, isEstimate: row.isInferred,
    }));

    return [
        element('div.caption',
                element('p', 'Uses ', element('b', sizeText(usage)),
                        limit > 0 && `, ${shareText(usage, limit)} of its limit`, lastLook(cgroup)),
                element('p', limit > 0 ? ['Limit ', element('b', sizeText(limit))] : 'No limit')),
        element(limit > 0 ? 'div.limit' : 'div', bar(parts, Math.max(usage, limit))),
    ];
}

function chargeColumns(cgroup, rows, palette) {
    const holder = row => {
        const process = report.processes.findLast(({pid}) => pid === row.pid);

        return process && row.holder
                   ? processLink(process, 'summary', {}, row.holder)
                   : row.holder ?? (row.isInferred && 'nobody has it open (inferred)');
    };

    return [
        wideColumn('Row', row => row.contents,
                   row => row.name && palette ? palette.label(row.contents) : row.contents),
        rows.some(row => row.holder || row.isInferred) &&
            textColumn('Held by', row => row.holder ?? '', holder),
        rows.some(row => row.isReclaimable) &&
            textColumn('The kernel', row => !row.isReclaimable,
                       row => row.isReclaimable && 'can take it back'),
        numberColumn('Size', row => row.bytes,
                     (bytes, row) => estimatedIf(row.isInferred, sizeText(bytes))),
        palette && numberColumn('Share', row => row.bytes, bytes => shareText(bytes, cgroup.usage)),
        numberColumn('Growth', row => cgroup.hasGrowth ? row.growth : undefined,
                     (_, row) => growthCell(row)),
    ];
}

function cgroupReadings(cgroup) {
    return readingList([
        cgroup.limit > 0 && ['Headroom', estimatedIf(true, sizeText(cgroup.headroom))],
        ['The kernel can take back', estimatedIf(cgroup.reclaimable, sizeText(cgroup.reclaimable))],
        cgroup.swap > 0 && ['In swap', sizeText(cgroup.swap)],
        cgroup.oomKills > 0 && ['OOM kills', countText(cgroup.oomKills)],
        cgroup.others > 0 && ['Other processes in it', countText(cgroup.others)],
    ]);
}

function holdingsOf(cgroup) {
    const isRow = holding => cgroup.rows.some(
        row => row.name === holding.name && row.pid === holding.pid && row.bytes === holding.bytes);
    const rows = cgroup.holdings.filter(holding => holding.bytes && !isRow(holding));

    return rows.length > 0 && [
        element('h3', cgroup.wasRead ? 'Held, though the rows have less of it, or none'
                                     : 'Held outside RSS'),
        table({key: 'holdings', columns: chargeColumns(cgroup, rows), rows, sortBy: 'Size',
               noun: 'holdings'}),
    ];
}

function cgroupLedger(cgroup) {
    const {usage, growth, isFilling} = cgroup;
    const rows = cgroup.rows.filter(row => row.bytes);
    const palette = new Palette(rows.map(row => row.contents));
    const footer = {contents: 'Total', bytes: usage, growth, isGrowing: isFilling};

    return [
        element('h3', {title: cgroup.path ?? ''}, cgroupName(cgroup)),
        cgroup.outlook && element('p.banner.severe', cgroup.outlook),
        cgroup.neighbours && note(cgroup.neighbours),
        cgroup.warnings.map(text => warning(text)),
        cgroup.wasRead ? [
            cgroupBar(cgroup, palette), cgroupReadings(cgroup),
            table({key: 'cgroup', columns: chargeColumns(cgroup, rows, palette), rows, footer,
                   sortBy: 'Size', noun: 'rows'}),
        ] : readingList([['Usage', notMeasured()], ['Limit', notMeasured()]]),
        holdingsOf(cgroup),
    ];
}

function cgroupSection() {
    const {cgroups} = report;
    const usual = cgroups.find(cgroup => cgroup.path === report.lead?.cgroup) ?? cgroups[0];
    const chosen = () => state.row('cgroup', cgroups) ?? usual;
    const options = cgroups.map(cgroup => [cgroup.id, cgroupName(cgroup)]);

    return section('cgroup', 'Cgroup',
                   cgroups.length > 1 && choice('Cgroup', 'cgroup', options, () => chosen().id),
                   live(() => cgroupLedger(chosen())));
}
