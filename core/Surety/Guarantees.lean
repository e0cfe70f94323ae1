module

public import Surety.Guarantees.Claim
public import Surety.Guarantees.Compile
public import Surety.Guarantees.Diff
public import Surety.Guarantees.Elaborate
public import Surety.Guarantees.Hive
public import Surety.Guarantees.Jit
public import Surety.Guarantees.Libseccomp

/-!
# What Surety guarantees

The statements in `Guarantees/` rest on the definitions in `Spec/`; those about blinding also on the
ones at the head of each namespace in `Jit/BlindProof.lean`. `compile`, `Jit.compile`, `encode`,
`decode`, `check` and `run` are the functions that the binary calls. Lemma and theorem numbers are
those of *Jitk* (Wang, Lazar, Zeldovich, Chlipala and Tatlock, OSDI 2014).
-/
