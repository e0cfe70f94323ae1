module

import Surety.Cfi.Guarantees
import Surety.Guarantees
meta import Lean.Elab.Command
meta import Lean.Util.CollectAxioms

/-! Fails the build if a guarantee rests on anything but Lean's three standard axioms. -/

open Lean in
run_cmd do
  let environment ← getEnv
  let topics := environment.header.moduleNames.filter (·.getPrefix == `Surety.Guarantees)
  if topics.isEmpty then throwError "no guarantees"
  for file in topics.push `Surety.Cfi.Guarantees do
    let some index := environment.getModuleIdx? file | throwError "no guarantees in {file}"
    let guarantees := environment.header.moduleData[index.toNat]!.constNames
    if guarantees.isEmpty then throwError "no guarantees in {file}"
    for guarantee in guarantees do
      for assumption in ← collectAxioms guarantee do
        unless [``propext, ``Classical.choice, ``Quot.sound].contains assumption do
          throwError "{guarantee} rests on {assumption}"
