/* Platt scaling, on outcomes drawn from a known curve and on degenerate ones. */
#include <math.h>

#include "base/random.h"
#include "classify/validate/platt.h"
#include "support/check.h"

enum { COUNT = 20000 };
static cbl_outcome outcomes[COUNT];

TEST(the_fit_recovers_a_known_curve_at_any_scale)
{
    for (int power = -4; power <= 4; power += 4) {
        const double scale = pow(10, power);
        cbl_random random = cbl_random_stream(1, 0);
        for (int i = 0; i < COUNT; i++) {
            const double lead = cbl_random_uniform(&random);
            const bool right = cbl_random_uniform(&random) < 1 / (1 + exp(1 - 5 * lead));
            outcomes[i] = (cbl_outcome){(float)(scale * lead), right};
        }
        const cbl_platt_curve curve = cbl_platt_fit(outcomes, COUNT);
        assert_near(curve.intercept, -1, 0.1);
        assert_near(curve.slope * scale, 5, 0.25);
    }
}

TEST(few_or_perverse_outcomes_give_a_modest_curve)
{
    for (int i = 0; i < 8; i++) outcomes[i] = (cbl_outcome){(float)i, true};
    cbl_platt_curve curve = cbl_platt_fit(outcomes, 8);
    assert_near(cbl_platt_probability(curve, 4), 0.9, 1e-6); /* (8 + 1) / (8 + 2) */
    for (int i = 4; i < 8; i++) outcomes[i].right = false;
    curve = cbl_platt_fit(outcomes, 8);
    assert_near(cbl_platt_probability(curve, 100), 0.5, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fit_recovers_a_known_curve_at_any_scale),
        cmocka_unit_test(few_or_perverse_outcomes_give_a_modest_curve),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
