// For a JVM: the memory that HotSpot's own tracking cannot see.

REMARK_PLACES.set('Not visible to NMT:', ['jvm', {}]);

runtimes.set('hotspot', {
    readings: (process, {version}) => [
        ['HotSpot', version || 'of an unknown release'],
        process.repeated > 0 &&
            ['Further views of the Java heap, in RSS but in no row', sizeText(process.repeated)],
    ],

    section(process, jvm) {
        const figures = measuredColumns(process, ['resident', 'committed', 'malloc', 'count']);
        const rows = runtimeRows(jvm, 'outside_nmt');
        const undecided = sum(runtimeRows(jvm, 'undecided'), row => row.resident);
        const footer = {name: 'Total'};

        figures.forEach(column => footer[column] = sum(rows, row => row[column]));
        const columns = [textColumn('Part', row => row.name),
                         ...figures.map(column => usageColumn(process, column))];
        return section(
            'jvm', 'Not visible to NMT', null,
            table({key: 'jvm', columns, rows, footer, sortBy: 'Resident', noun: 'parts'}),
            undecided > 0 && live(() => note(`Another ${sizeText(undecided)} resident has no ` +
                                             'known owner, so NMT may or may not count it.')));
    },
});
