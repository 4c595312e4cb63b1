/* The steps that turn the base into the result, once all is staged. */
#pragma once

#include "prepare/target/stage.h"

/* Puts them around the patches of `stage->plan`, and stages the fence. */
bool plan_in_place(struct stage *stage, struct error *err);
