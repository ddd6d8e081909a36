// What a diff opens on: its largest changes, whichever way they went.

const SHOWN_CHANGES = 3;

// Each item has its change, and a link.
function changeList(title, rows, changeOf, linkTo) {
    const sizeOf = row => Math.abs(changeOf(row));
    const changed = rows.filter(changeOf).sort((a, b) => sizeOf(b) - sizeOf(a));
    const item = row => element(
        'li', element('strong', changeCell(changeOf(row), sizeText(changeOf(row)))), linkTo(row));

    return changed.length > 0 &&
           [element('h3', title), element('ol.changes', changed.slice(0, SHOWN_CHANGES).map(item))];
}

function changedSites(process, weight) {
    const name = site => estimatedIf(isEstimated(process, weight, site), briefStack(site));

    return isMeasured(process, weight) && changeList(
        `By site: ${COLUMN_TITLES[weight].toLowerCase()}`, process.sites, site => site[weight],
        site => link('sites', {...siteReveal(site), weight}, name(site)));
}

function groupLink(group) {
    const changes = {holder: null, 'heap.search': null, 'heap.page': null, 'heap.row': group.id};

    return link('heap', changes, group.type,
                group.isLost ? ', lost' : `, held by ${holderText(group)}`);
}

function largestChanges(process) {
    const {census, total, categories} = process;
    const lists = [
        changeList('In the heap', census?.groups ?? [], group => group.bytes, groupLink),
        changedSites(process, process.hasMalloc ? 'malloc' : 'resident'),
        total['at-peak'] !== total.malloc && changedSites(process, 'at-peak'),
        process.wasRead && changeList('By category: resident', categories, row => row.resident,
                                      row => link('ledger', {category: row.name}, row.name)),
    ];

    return lists.some(Boolean) ? lists : note('No live memory changed.');
}

function changesSection({process}) {
    return section('changes', 'Largest changes', null, live(() => largestChanges(process)));
}
