/* The report as one page that needs no network. */
#pragma once

#include "export/report.h"

nmt_report_writer nmt_html_report;
nmt_diff_writer nmt_html_diff;
