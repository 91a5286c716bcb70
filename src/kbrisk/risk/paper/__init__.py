"""The paper's risk model: its rules, attention, covariance and tail risk.

| In the paper                                    | Here                                     |
|-------------------------------------------------|------------------------------------------|
| Section 3.2: risk features from one-sided trees | `mining`, `rules`                        |
| Equation 2: attention weights A                 | `kernels.attend`, `kernels.normalise`    |
| Section 4.3.2: N(a μ, a^T Σ a), with Σ = U^T U  | `kernels.moments`, `covariance`          |
| Equations 3 and 4: CVaR                         | `tail.tail_risk`                         |
| Equations 5 to 7: the ranking loss              | `risk_model.ranking_gradient`            |
| Equations 8 and 9: pair and aggregate losses    | `risk_model.RiskModel.gradients`         |

A pair is a mention with one of its candidates. A risk feature is a rule, or a bin of the linker's
probability. It is active for the pairs that it covers. `risk.scorers.kbrisk` trains the model.
Gradients are written by hand, and `by_x` is always the derivative of the loss by x.

This is the fast path. To read or change the equations, start from `risk.scorers.kbrisk_torch`,
which has them in plain torch.
"""
