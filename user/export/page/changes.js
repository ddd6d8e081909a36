// What a diff opens on: its largest changes, whichever way they went.

const SHOWN_CHANGES = 3;

// Each item has its change, and a link.
function changeList(title, rows, changeOf, linkTo) {
    const changed = rows.filter(changeOf).sort((a, b) => Math.abs(changeOf(b)) - Math.abs(changeOf(a)));

    return changed.length > 0 && [
        element('h3', title),
        element('ol.changes', changed.slice(0, SHOWN_CHANGES).map(row => element(
            'li', element('strong', changeCell(changeOf(row), sizeText(changeOf(row)))), linkTo(row)))),
    ];
}

function changedSites(process, weight) {
    const name = site => estimatedIf(isEstimated(process, weight, site), briefStack(site));

    return isMeasured(process, weight) && changeList(
        `By site: ${COLUMN_TITLES[weight].toLowerCase()}`, process.sites, site => site[weight],
        site => link('sites', {...siteReveal(site), weight}, name(site)));
}

function changesSection({process}) {
    const groupLink = group => link(
        'heap', {holder: null, 'heap.search': null, 'heap.page': null, 'heap.row': group.id},
        group.isLost ? `${group.type}, lost` : `${group.type}, held by ${holderText(group)}`);

    return section('changes', 'Largest changes', null, live(() => {
        const lists = [
            changeList('In the heap', process.census?.groups ?? [], group => group.bytes, groupLink),
            changedSites(process, process.hasMalloc ? 'malloc' : 'resident'),
            process.total['at-peak'] !== process.total.malloc && changedSites(process, 'at-peak'),
            process.wasRead && changeList('By category: resident', process.categories, row => row.resident,
                                          row => link('ledger', {category: row.name}, row.name)),
        ];

        return lists.some(Boolean) ? lists : note('No live memory changed.');
    }));
}
