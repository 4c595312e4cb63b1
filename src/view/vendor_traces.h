/* The traces of a prepare by the vendor's tool that stopped half-way. */
#pragma once

#include "view/view.h"

/* Names that as the cause, if the view's backups show it and they cannot be used as they are. */
void view_report_vendor_traces(const struct view *view);
