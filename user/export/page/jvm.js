// For a JVM: the memory that HotSpot's own tracking cannot see.

function jvmSection({process}) {
    const figures = measuredColumns(process, ['resident', 'committed', 'malloc', 'count']);
    const rows = process.outsideNmt;
    const footer = {name: 'Total'};

    figures.forEach(column => footer[column] = sum(rows, row => row[column]));
    const columns = [textColumn('Part', row => row.name), ...figures.map(usageColumn)];
    return section(
        'jvm', 'Not visible to NMT', null,
        new Table({columns, rows, footer, sortBy: 'Resident', noun: 'parts'}).node,
        process.undecided > 0 && note(`Another ${sizeText(process.undecided)} resident has no ` +
                                      'known owner, so NMT may or may not count it.'));
}
