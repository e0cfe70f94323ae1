module

public import Surety.Export.Wire
public import Surety.Jit

/-! The JIT and its loader, for Rust. -/

public section

namespace Surety.Export

open Jit Native

/-- An architecture. -/
def Reader.architecture : Reader Architecture :=
  Reader.oneOf [.x86_64, .aarch64 false, .aarch64 true, .x86 false, .x86 true, .arm false,
    .arm true, .ppc]

/-- Three conventions, then a seed or nothing. -/
def Reader.options : Reader Options := do
  return {
    landingPad := ← Reader.flag
    returnThunk := ← Reader.flag
    trapAfterReturn := ← Reader.flag
    blinding := ← do if ← Reader.flag then some <$> Reader.long else pure none }

/-- A language. -/
def Reader.language : Reader Language := Reader.oneOf [.bpf .seccomp, .bpf .socket, .inetDiag]

/-- A language, an architecture, options and a filter's bytes. 0 and the code, unlinked, with its
description; or a refusal, as the language's checker words it. -/
def jit : Reader ByteArray := do
  let language ← Reader.language
  let architecture ← Reader.architecture
  let machine := architecture.target.machine
  match compileCode language architecture (← Reader.options) (← Reader.bytes) with
  | .error (.undecodable .truncated) => failure
  | .error (.undecodable (.unknownOpcode position code)) =>
    return reply [2, position.toUInt32, code.toUInt32]
  | .error (.bpf ⟨position, violation⟩) =>
    return reply [1, position.toUInt32, violation.ctorIdx.toUInt32]
  | .error (.inetDiag ⟨offset, violation⟩) =>
    return reply [1, offset.toUInt32, violation.ctorIdx.toUInt32]
  | .ok code =>
    let bytes := unlinked machine code
    return reply [0, bytes.size.toUInt32] ++ bytes ++
      reply ([code.head.size, machine.jumpSize, code.stack].map (·.toUInt32) ++
        listWords code.links ([·.ctorIdx.toUInt32]))

/-- What `jit` has accepted. Where the exit starts, and the lengths of each block's two parts. -/
def outline : Reader ByteArray := do
  let output ← (compile (← Reader.language) (← Reader.architecture) (← Reader.options)
    (← Reader.bytes)).toOption
  return reply <| output.exit.toUInt32 ::
    listWords (output.sizes.zip output.slowSizes).toList fun (size, slow) =>
      [size.toUInt32, slow.toUInt32]

/-- An architecture; a code's head, links and tail; its address and those of the thunk and the
callback. 1 and the bytes to load there, or 0 if the theorems do not cover those addresses. -/
def link : Reader ByteArray := do
  let machine := (← Reader.architecture).target.machine
  let head ← Reader.bytes
  let links ← Reader.list (.oneOf [Symbol.returnThunk, .callback])
  let code : Code := { head, links, tail := ← Reader.bytes, stack := 0, padded := false }
  let (base, thunk, callback) := (← Reader.long, ← Reader.long, ← Reader.long)
  let displacements := code.displacements machine base fun
    | .returnThunk => thunk
    | .callback => callback
  let last := base + .ofNat (code.size machine - 1)
  if displacements.all machine.reaches ∧ machine.codeAlignment ∣ base.toNat ∧
      [base, last, thunk, callback].all fun address => machine.wrap address == address then
    let image := (code.image machine displacements).toByteArray
    return reply [1, image.size.toUInt32] ++ image
  else return reply [0]

end Surety.Export
