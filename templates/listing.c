#include "templates/listing.h"

static guint first_from(const at_listing *listing, at_rows rows, guint index, guint choice) {
    while (rows.first < rows.end) {
        guint middle = rows.first + (rows.end - rows.first) / 2;
        if (at_listing_row(listing, middle)[index] < choice)
            rows.first = middle + 1;
        else
            rows.end = middle;
    }
    return rows.first;
}

at_rows at_listing_narrow(const at_listing *listing, at_rows rows, guint index, guint choice) {
    return (at_rows){first_from(listing, rows, index, choice),
                     first_from(listing, rows, index, choice + 1)};
}
