/* What the page is told of a snapshot or a diff, in the tables of html_table.h. */
#pragma once

#include "export/report.h"

nmt_report_writer nmt_html_report_data;
nmt_diff_writer nmt_html_diff_data;
