// The virtual memory map: a strip of the regions in address order, and their table.

const MAP_HEIGHT = 64;
const MAX_LISTED_PARTS = 50;

function rangeText(start, size) {
    return `${addressText(start)} – ${addressText(start, size)}`;
}

// A scene for a Picture, whose items are the regions that have a width.
class MapStrip {
    hint = 'Arrow keys move. Enter opens it in the table.';

    constructor(regions, column, palette, columns) {
        Object.assign(
            this, {regions: regions.filter(region => region[column]), column, palette, columns});
    }

    layOut(pixels) {
        const scale = pixels / sum(this.regions, region => region[this.column]);
        let end = 0;

        this.boxes = new Map(this.regions.map(region => {
            const width = region[this.column] * scale;

            return [region, {x: (end += width) - width, y: 0, width, height: MAP_HEIGHT}];
        }));
        return MAP_HEIGHT;
    }

    paint(context) {
        for (const [region, {x, width}] of this.boxes) {
            const drawn = width > 3 ? width - 1 : width;
            const filled = MAP_HEIGHT * Math.min(1, region.resident / region[this.column]);

            context.fillStyle = this.palette.colour(region.category);
            context.globalAlpha = 0.3;
            context.fillRect(x, 0, drawn, MAP_HEIGHT);
            context.globalAlpha = 1;
            context.fillRect(x, MAP_HEIGHT - filled, drawn, filled);
        }
    }

    itemAt(x) {
        return this.regions.find(region => x < this.boxOf(region).x + this.boxOf(region).width);
    }

    boxOf(region) {
        return this.boxes.get(region);
    }

    describe(region) {
        return [
            element('b', region.path ?? region.category), rangeText(region.start, region.reserved),
            figureList(this.columns.map(column => [column.title, column.show(region)])),
        ];
    }

    changesFor(region) {
        return {'map.row': region.id, 'map.page': null};
    }

    first() {
        return state.row('map.row', this.regions) ?? this.regions[0];
    }

    step(region, key) {
        return stepAlong(this.regions, region, key);
    }
}

function regionDetails(process, region) {
    const origin = ref => ref > 0 && stackList(process.sites[ref - 1]);
    const listed = Math.min(region.partCount, MAX_LISTED_PARTS);
    const parts = process.parts.slice(region.firstPart, region.firstPart + listed);

    return [
        note(`${rangeText(region.start, region.reserved)}, ${region.path ?? region.kind}, ` +
             (region.siteRef ? 'reserved from' : 'with no known call site')),
        origin(region.siteRef),
        parts.map(part => [
            note(`${rangeText(part.start, part.committed)}, ${sizeText(part.committed)} committed`),
            part.siteRef !== region.siteRef && origin(part.siteRef),
        ]),
        listed < region.partCount &&
            note(`${counted(region.partCount - listed, 'more committed part')} in the text report.`),
    ];
}

function matchingRegions(view) {
    const wanted = searchedFor('map.search');
    const address = addressIn(wanted);
    const holds = ({start, reserved}) =>
        address !== null && address >= BigInt(start) && address < BigInt(start) + BigInt(reserved);

    return view.process.regions.filter(region => view.isInCategory(region) &&
        (mentions(region.path, wanted) || mentions(region.category, wanted) || holds(region)));
}

function mapNote(view) {
    return note('In address order, without the gaps. The solid part is resident. ',
                'A region\'s figures include the malloc blocks inside it.',
                ![undefined, 'Allocator'].includes(view.category()) &&
                    ' Any that this category has lie in the regions of Allocator.');
}

function memoryMap(view, width) {
    const {process, palette} = view;
    const rows = matchingRegions(view);
    const figures =
        measuredColumns(process, LEDGER_COLUMNS).map(column => usageColumn(process, column));
    const columns = [
        textColumn('Address', region => Number(region.start),
                   region => element('code', addressText(region.start))),
        textColumn('Category', region => region.category, region => palette.label(region.category)),
        textColumn('Kind', region => region.kind),
        wideColumn('Path', region => region.path ?? ''),
        ...figures,
    ];
    const strip = () => rows.some(region => region[width()]) &&
                        new Picture('Memory map', new MapStrip(rows, width(), palette, figures)).node;

    return [live(strip), mapNote(view), table({
        key: 'map', columns, rows, outOf: process.regions.length, sortBy: 'Resident',
        noun: 'regions', details: region => regionDetails(process, region),
    })];
}

function mapSection(view) {
    const widths = measuredColumns(view.process, ['committed', 'reserved', 'resident']);
    const width = () => state.oneOf('width', widths) ?? widths[0];

    return section('map', 'Memory map', [
        searchBox('Filter by path, category or address', 'map.search'),
        view.categoryChoice(),
        columnChoice('Width', 'width', widths, width),
    ], live(() => memoryMap(view, width)));
}
