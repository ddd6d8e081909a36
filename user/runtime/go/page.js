// For a Go program: its runtime's figures, and its live objects by size.

runtimes.set('go', {
    readings(process, go) {
        const figures = new Map(runtimeRows(go, 'figures').map(row => [row.name, row.count]));
        const read = [
            ['Live Go heap', sizeText(figures.get('live') ?? 0)],
            ['Goroutines', countText(figures.get('goroutines') ?? 0)],
            ['Go\'s heap profile', figures.get('profile_rate') ? 'on' : 'off'],
        ];

        return [['Go', go.version || 'of an unknown release'], ...(figures.size ? read : [])];
    },

    section(process, go) {
        const rows = runtimeRows(go, 'sizes');
        const columns = [
            textColumn('Size', row => row.name),
            numberColumn('Live', row => row.malloc, sizeText),
            numberColumn('Objects', row => row.count, countText),
        ];

        return rows.length ? section('go', 'Go\'s live objects', null,
                                     table({key: 'go', columns, rows, sortBy: 'Live', noun: 'sizes'}))
                           : [];
    },
});
