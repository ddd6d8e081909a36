// The virtual memory map: a strip of the regions in address order, and their table.

const MAP_HEIGHT = 64;
const MAX_LISTED_PARTS = 50;

function rangeText(start, size) {
    return `${addressText(start)} – ${addressText(start, size)}`;
}

class MapStrip {
    constructor({process, palette}, onChoose) {
        Object.assign(this, {regions: process.regions, palette, column: 'committed'});
        this.picture = new Picture('Memory map', () => MAP_HEIGHT,
                                   (context, width) => this.paint(context, width));
        withTooltip(this.picture.canvas, event => this.describe(this.regionAt(event)));
        this.picture.canvas.onclick = event => onChoose(this.regionAt(event));
    }

    show(column) {
        this.column = column;
        this.picture.draw();
    }

    paint(context, pixels) {
        const scale = pixels / sum(this.regions, region => region[this.column]);
        let x = 0;

        this.ends = this.regions.map(region => {
            const width = region[this.column] * scale;
            const drawn = width > 3 ? width - 1 : width;
            const filled = MAP_HEIGHT * Math.min(1, region.resident / region[this.column]);

            context.fillStyle = this.palette.colour(region.category);
            context.globalAlpha = 0.3;
            context.fillRect(x, 0, drawn, MAP_HEIGHT);
            context.globalAlpha = 1;
            context.fillRect(x, MAP_HEIGHT - filled, drawn, filled);
            return x += width;
        });
    }

    regionAt({offsetX}) {
        return this.regions[this.ends.findIndex(end => offsetX < end)];
    }

    describe(region) {
        return region && [
            element('b', region.path ?? region.category), rangeText(region.start, region.reserved),
            figureList(['reserved', 'committed', 'resident'].map(
                column => [COLUMN_TITLES[column], sizeText(region[column])])),
        ];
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

function mapSection(view) {
    const {process, palette} = view;
    const columns = [
        {...numberColumn('Address', region => Number(region.start),
                         (_, region) => element('code', addressText(region.start))), ascending: true},
        textColumn('Category', region => region.category, region => palette.label(region.category)),
        textColumn('Kind', region => region.kind),
        {...textColumn('Path', region => region.path ?? ''), kind: 'wide'},
        ...measuredColumns(process, LEDGER_COLUMNS).map(usageColumn),
    ];
    const table = new Table({
        columns, rows: process.regions, sortBy: 'Resident', noun: 'regions',
        details: region => regionDetails(process, region),
    });
    const search = searchBox('Filter by path, category or address', wanted => {
        const address = /^0x[0-9a-f]+$/.test(wanted) ? Number(wanted) : NaN;

        table.filter(region => mentions(region.path, wanted) || mentions(region.category, wanted) ||
            address >= Number(region.start) && address < Number(region.start) + region.reserved);
    });
    const strip = new MapStrip(view, region => {
        search.value = '';
        table.filter(() => true);
        table.reveal(region);
    });
    const widths = measuredColumns(process, ['committed', 'reserved', 'resident']);

    return section(
        'map', 'Memory map',
        [search, columnChoice('Width', widths, strip.column, column => strip.show(column))],
        strip.picture.canvas,
        note('In address order, without the gaps. The solid part is resident. ' +
             'A region\'s figures include the malloc blocks inside it.'),
        table.node);
}
