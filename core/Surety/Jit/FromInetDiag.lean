module

public import Surety.Jit.Ir
public import Surety.Spec.InetDiag

/-!
Lowers INET_DIAG bytecode to blocks: one for every four bytes, empty unless an operation starts
there, then one that accepts and one that rejects.
-/

@[expose] public section

namespace Surety.Jit.FromInetDiag

open InetDiag

variable (order : ByteOrder)

/-- Where a word of an address is in the context. -/
def addressField (side : Side) (word : Fin 4) : UInt32 :=
  .ofNat (4 * word) + match side with
    | .source => 0
    | .destination => 16

/-- Where a port is. -/
def portField : Side → UInt32
  | .source => 32
  | .destination => 36

/-- Where the family is. -/
def familyField : UInt32 := 40

/-- Where the low and the high half of the cgroup's ID are. -/
def cgroupFields : ByteOrder → UInt32 × UInt32
  | .little => (56, 60)
  | .big => (60, 56)

/-- Loads a word of the context into A. -/
def load (field : UInt32) (rest : Block) : Block := .op (.loadField .a (some field)) rest

/-- The test's constants, by number. A prefix length is not among them. -/
def constantOf : Test → Nat → UInt32
  | .port _ _ port, 0 => port.toUInt32
  | .host _ port _, 4 => port
  | .host _ _ (.inet address _), 0 => address
  | .host _ _ (.inet6 address _), n => if h : n < 4 then address ⟨n, h⟩ else 0
  | .device ifindex, 0 => ifindex
  | .mark value _, 0 | .mark _ value, 1 | .cgroup value _, 0 | .cgroup _ value, 1 => value
  | _, _ => 0

section

-- `constant n use` gives `use` the test's constant number `n`.
variable (constant : Nat → (Operand → Block) → Block) (yes no : Label)

/-- Goes on only if comparing A with constant `n` gives this outcome. -/
def require (condition : Condition) (outcome : Bool) (n : Nat) (rest : Block) : Block :=
  constant n fun value => .op (.compare value) (.branch condition (!outcome) no rest)

/-- Goes on only if a field has a value that does not come from the bytecode. -/
def requireFixed (field value : UInt32) (rest : Block) : Block :=
  load field (.op (.compare (.constant value)) (.branch .eq false no rest))

/-- Goes on only if a field shares its first `bits` bits with constant `n`. -/
def requirePrefix (field : UInt32) (n bits : Nat) (rest : Block) : Block :=
  if bits = 0 then rest
  else if bits ≥ 32 then load field (require constant no .eq true n rest)
  else
    load field <| constant n fun value => .op (.alu .xor value) <|
      .op (.test (.constant (prefixMask order bits))) (.branch .set true no rest)

/-- Decides whether an address is in a network. -/
def network (side : Side) : Network → Block
  | .any => .goto yes
  | .inet _ bits =>
    -- A becomes 0 just if both the address and the family are those of a matching IPv4 socket.
    load (addressField side 0) <| constant 0 fun address => .op (.alu .xor address) <|
      .op (.alu .and (.constant (prefixMask order bits))) <| .op (.move .x (.register .a)) <|
      load familyField <| .op (.alu .xor (.constant 2)) <| .op (.alu .or (.register .x)) <|
      .op (.compare (.constant 0)) <| .branch .eq true yes <|
      requireFixed no familyField 10 <| requireFixed no (addressField side 0) 0 <|
      requireFixed no (addressField side 1) 0 <|
      requireFixed no (addressField side 2) (htonl order 0xffff) <|
      requirePrefix order constant no (addressField side 3) 0 bits (.goto yes)
  | .inet6 _ bits =>
    let word (n : Fin 4) :=
      requirePrefix order constant no (addressField side n) n (bits - 32 * n.val)
    requireFixed no familyField 10 (word 0 (word 1 (word 2 (word 3 (.goto yes)))))

/-- The block for a test. -/
def block : Test → Block
  | .nop => .goto yes
  | .jump => .goto no
  | .port side .ge _ => load (portField side) (require constant no .ge true 0 (.goto yes))
  | .port side .le _ => load (portField side) (require constant no .gt false 0 (.goto yes))
  | .port side .eq _ => load (portField side) (require constant no .eq true 0 (.goto yes))
  | .auto => load 44 (.op (.test (.constant 8)) (.branch .set true no (.goto yes)))
  | .host side port addresses =>
    let rest := network order constant yes no side addresses
    if port = 0xffffffff then rest else load (portField side) (require constant no .eq true 4 rest)
  | .device _ => load 48 (require constant no .eq true 0 (.goto yes))
  | .mark .. =>
    load 52 <| constant 1 fun mask => .op (.alu .and mask) <|
      require constant no .eq true 0 (.goto yes)
  | .cgroup .. =>
    load (cgroupFields order).1 <| require constant no .eq true 0 <|
      load (cgroupFields order).2 <| require constant no .eq true 1 (.goto yes)

end

/-- For every four bytes, the operation that starts there, if it is on the chain. -/
def operations (bytes : ByteArray) : List (Option Operation) :=
  let onChain := onChain bytes
  (List.range (bytes.size / 4)).map fun slot =>
    if onChain[4 * slot]? = some true then (decode order bytes (4 * slot)).toOption else none

/-- The block for the four bytes with this number. -/
def slotBlock (blind : Bool) (slot : Nat) : Option Operation → Block
  | none => .goto (.skip 0)
  | some { test, yes, no, .. } =>
    block order (fun n => withConstant blind (8 * slot + n) (constantOf test n))
      (.skip (yes / 4 - 1)) (.skip (no / 4 - 1)) test

/-- Lowers bytecode. Secret number `8 * slot + n` is constant `n` of the operation in `slot`. -/
def lower (blind : Bool) (bytes : ByteArray) : Filter where
  blocks := (operations order bytes).mapIdx (slotBlock order blind) ++ [.ret 1, .ret 0]
  secret index :=
    match decode order bytes (4 * (index / 8)) with
    | .ok operation => constantOf operation.test (index % 8)
    | .error _ => 0

end Surety.Jit.FromInetDiag
