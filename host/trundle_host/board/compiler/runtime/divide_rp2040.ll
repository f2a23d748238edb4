; Division by the RP2040's divider, which takes 8 cycles. The Pico SDK saves its state before an
; interrupt uses it, and reading the quotient tells the SDK that it is free again.

define internal i32 @divide(i32 %a, i32 %b) alwaysinline #0 {
  store volatile i32 %a, ptr inttoptr (i32 u0xD0000068 to ptr)  ; DIV_SDIVIDEND
  store volatile i32 %b, ptr inttoptr (i32 u0xD000006C to ptr)  ; DIV_SDIVISOR
  call void @await_divider()
  %quotient = load volatile i32, ptr inttoptr (i32 u0xD0000070 to ptr)  ; DIV_QUOTIENT
  ret i32 %quotient
}

; LLVM may turn a loop that subtracts into an unsigned division, and then calls one of these.
; The quotient is the low word, and the remainder the high one.
define i64 @__aeabi_uidivmod(i32 %a, i32 %b) #0 {
  store volatile i32 %a, ptr inttoptr (i32 u0xD0000060 to ptr)  ; DIV_UDIVIDEND
  store volatile i32 %b, ptr inttoptr (i32 u0xD0000064 to ptr)  ; DIV_UDIVISOR
  call void @await_divider()
  %remainder = load volatile i32, ptr inttoptr (i32 u0xD0000074 to ptr)  ; DIV_REMAINDER
  %quotient = load volatile i32, ptr inttoptr (i32 u0xD0000070 to ptr)
  %low = insertelement <2 x i32> poison, i32 %quotient, i32 0
  %both = insertelement <2 x i32> %low, i32 %remainder, i32 1
  %result = bitcast <2 x i32> %both to i64
  ret i64 %result
}

@__aeabi_uidiv = alias i64 (i32, i32), ptr @__aeabi_uidivmod

define internal void @await_divider() alwaysinline #0 {
  br label %wait
wait:
  %status = load volatile i32, ptr inttoptr (i32 u0xD0000078 to ptr)  ; DIV_CSR
  %is_ready = trunc i32 %status to i1
  br i1 %is_ready, label %ready, label %wait
ready:
  ret void
}
