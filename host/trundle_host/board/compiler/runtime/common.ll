; What compiled code calls on every target. $word is an integer as wide as a pointer.
;
; An object of the interpreter's is one word: null for None, 2n + 1 for the int n, and otherwise
; whatever the target makes of it. A failed check passes a site and an error, as in trundle/abi.py,
; and the bridge turns those into an exception.
; A target defines @allocate, @attribute, @invoke, @name, @box_array, @raised, @failed, @divide and
; @leave_interrupt.

@bridge = internal global ptr null

; The numbers here are those of trundle/abi.py: ATTACH, PEEK and POKE, and a layout's codes.
define internal ptr @enter(ptr %words) #0 {
  %boxed = load ptr, ptr %words
  %number = call i32 @small(ptr %boxed)
  %given = getelementptr ptr, ptr %words, i32 1
  %first = load ptr, ptr %given
  switch i32 %number, label %method [i32 0, label %attach  i32 1, label %field  i32 2, label %field]
attach:
  store ptr %first, ptr @bridge
  ret ptr null
method:
  %result = call ptr @dispatch(i32 %number, ptr %given)
  ret ptr %result
field:
  %object = call ptr @unbox_address(ptr %first)
  %index_at = getelementptr ptr, ptr %words, i32 2
  %code_at = getelementptr ptr, ptr %words, i32 3
  %boxed_index = load ptr, ptr %index_at
  %boxed_code = load ptr, ptr %code_at
  %index = call i32 @small(ptr %boxed_index)
  %code = call i32 @small(ptr %boxed_code)
  %place = getelementptr ptr, ptr %object, i32 %index
  %is_int = icmp eq i32 %code, 0
  %is_peek = icmp eq i32 %number, 1
  br i1 %is_peek, label %peek, label %poke
poke:
  %value_at = getelementptr ptr, ptr %words, i32 4
  %value = load ptr, ptr %value_at
  br i1 %is_int, label %poke_int, label %poke_object
poke_int:
  %new = call i32 @small(ptr %value)
  store i32 %new, ptr %place
  ret ptr null
poke_object:
  store ptr %value, ptr %place
  ret ptr null
peek:
  br i1 %is_int, label %peek_int, label %peek_pointer
peek_int:
  %word = load i32, ptr %place
  %int = call ptr @box_int(i32 %word)
  ret ptr %int
peek_pointer:
  %pointer = load ptr, ptr %place
  %is_object = icmp ult i32 %code, 3
  br i1 %is_object, label %as_it_is, label %own
as_it_is:
  ret ptr %pointer
own:
  %is_array = icmp ult i32 %code, 128
  br i1 %is_array, label %array, label %instance
array:
  %shared = call ptr @box_array(ptr %pointer, i32 %code)
  ret ptr %shared
instance:
  %address = call ptr @box_address(ptr %pointer)
  ret ptr %address
}

; Call the bridge's method with this place in RUNTIME_NAMES.
define internal ptr @ask(i32 %method, i32 %count, ptr %first, ptr %second) noinline #0 {
  %arguments = alloca [4 x ptr]
  %first_at = getelementptr ptr, ptr %arguments, i32 2
  %second_at = getelementptr ptr, ptr %arguments, i32 3
  store ptr %first, ptr %first_at
  store ptr %second, ptr %second_at
  %bridge = load ptr, ptr @bridge
  %result = call ptr @invoke(ptr %bridge, i32 %method, i32 %count, ptr %arguments)
  ret ptr %result
}

define internal void @fail(i32 %site, i32 %error) cold noinline #0 {
  %first = mul i32 %site, 8
  %failure = add i32 %first, %error
  call void @leave_interrupt(i32 %failure)
  %boxed = call ptr @box_int(i32 %failure)
  call ptr @ask(i32 0, i32 1, ptr %boxed, ptr null)
  call void @raised()
  ret void
}

; The object is kept in `cache` once it is known. The numbers of its module and its name follow it.
define internal ptr @imported(ptr %cache) noinline #0 {
  %known = load ptr, ptr %cache
  %is_new = icmp eq ptr %known, null
  br i1 %is_new, label %import, label %done
import:
  %numbers_at = getelementptr ptr, ptr %cache, i32 1
  %numbers = load i32, ptr %numbers_at
  %module = and i32 %numbers, 65535
  %name = lshr i32 %numbers, 16
  %boxed_module = call ptr @name(i32 %module)
  %boxed_name = call ptr @name(i32 %name)
  %found = call ptr @ask(i32 1, i32 2, ptr %boxed_module, ptr %boxed_name)
  %failed = call i1 @failed()
  %kept = select i1 %failed, ptr null, ptr %found
  store ptr %kept, ptr %cache
  ret ptr %found
done:
  ret ptr %known
}

define internal ptr @call_imported(ptr %cache, i32 %count, ptr %arguments) noinline #0 {
  %function = call ptr @imported(ptr %cache)
  %failed = call i1 @failed()
  br i1 %failed, label %done, label %call
call:
  %result = call ptr @invoke(ptr %function, i32 -1, i32 %count, ptr %arguments)
  ret ptr %result
done:
  ret ptr null
}

define internal i32 @truth(ptr %object) noinline #0 {
  %is_int = call i1 @is_small(ptr %object)
  br i1 %is_int, label %int, label %other
int:
  %number = call i32 @small(ptr %object)
  ret i32 %number
other:
  %answer = call ptr @ask(i32 2, i32 1, ptr %object, ptr null)
  %truth = call i32 @small(ptr %answer)
  ret i32 %truth
}

define internal i1 @is_small(ptr %object) alwaysinline #0 {
  %bits = ptrtoint ptr %object to $word
  %tag = trunc $word %bits to i1
  %high = shl $word %bits, $spare_bits
  %low = ashr $word %high, $spare_bits
  %fits = icmp eq $word %low, %bits
  %is_small = and i1 %tag, %fits
  ret i1 %is_small
}

define internal i32 @small(ptr %object) alwaysinline #0 {
  %bits = ptrtoint ptr %object to i32
  %number = ashr i32 %bits, 1
  ret i32 %number
}

define internal i32 @unbox_int(ptr %object, i32 %site) noinline #0 {
  %is_int = call i1 @is_small(ptr %object)
  br i1 %is_int, label %int, label %other
other:
  call void @fail(i32 %site, i32 5)  ; NO_INT
  br label %int
int:
  %number = call i32 @small(ptr %object)
  ret i32 %number
}

define internal ptr @box_int(i32 %number) noinline #0 {
  %wide = sext i32 %number to i64
  %double = shl i64 %wide, 1
  %tagged = or i64 %double, 1
  %object = inttoptr i64 %tagged to ptr
  %is_none = icmp eq i32 %number, -2147483648
  %result = select i1 %is_none, ptr null, ptr %object
  ret ptr %result
}

define internal ptr @box_address(ptr %instance) #0 {
  %bits = ptrtoint ptr %instance to $word
  %tagged = or $word %bits, 1
  %object = inttoptr $word %tagged to ptr
  ret ptr %object
}

define internal ptr @unbox_address(ptr %object) #0 {
  %bits = ptrtoint ptr %object to $word
  %plain = and $word %bits, -2
  %instance = inttoptr $word %plain to ptr
  ret ptr %instance
}

define internal ptr @new_array(i32 %count, i32 %item_bytes, i32 %site) noinline #0 {
  %is_sane = icmp ult i32 %count, 67108864
  br i1 %is_sane, label %allocate, label %refuse
refuse:
  call void @fail(i32 %site, i32 4)  ; BAD_VALUE
  ret ptr null
allocate:
  %items = mul i32 %count, %item_bytes
  %size = add i32 %items, 16
  %array = call ptr @allocate(i32 %size)
  %failed = call i1 @failed()
  br i1 %failed, label %done, label %label
label:
  %length_at = getelementptr i32, ptr %array, i32 2
  store i32 %count, ptr %length_at
  br label %done
done:
  ret ptr %array
}

; A checked index, which may count from the end.
define internal i32 @index(i32 %index, i32 %length, i32 %site) alwaysinline #0 {
  %is_inside = icmp ult i32 %index, %length
  br i1 %is_inside, label %inside, label %outside
inside:
  ret i32 %index
outside:
  %wrapped = call i32 @from_end(i32 %index, i32 %length, i32 %site)
  ret i32 %wrapped
}

define internal i32 @from_end(i32 %index, i32 %length, i32 %site) cold noinline #0 {
  %wrapped = add i32 %index, %length
  %is_inside = icmp ult i32 %wrapped, %length
  br i1 %is_inside, label %inside, label %outside
outside:
  call void @fail(i32 %site, i32 0)  ; BAD_INDEX
  br label %inside
inside:
  ret i32 %wrapped
}

define internal ptr @word_at(ptr %array, i32 %index, i32 %site) #0 {
  %length_at = getelementptr i32, ptr %array, i32 2
  %length = load i32, ptr %length_at
  %checked = call i32 @index(i32 %index, i32 %length, i32 %site)
  %items = getelementptr i8, ptr %array, i32 16
  %place = getelementptr i32, ptr %items, i32 %checked
  ret ptr %place
}

; Where `size` bytes start, if they all lie in the array.
define internal ptr @span(ptr %array, i32 %offset, i32 %size, i32 %site) noinline #0 {
  %length_at = getelementptr i32, ptr %array, i32 2
  %length = load i32, ptr %length_at
  %is_from_end = icmp slt i32 %offset, 0
  %from_end = add i32 %offset, %length
  %start = select i1 %is_from_end, i32 %from_end, i32 %offset
  %starts_inside = icmp ule i32 %start, %length
  %room = sub i32 %length, %start
  %ends_inside = icmp sle i32 %size, %room
  %is_inside = and i1 %starts_inside, %ends_inside
  br i1 %is_inside, label %inside, label %outside
outside:
  call void @fail(i32 %site, i32 0)  ; BAD_INDEX
  br label %inside
inside:
  %items = getelementptr i8, ptr %array, i32 16
  %place = getelementptr i8, ptr %items, i32 %start
  ret ptr %place
}

; These write the low bytes of a word, and return the place after them.
define internal ptr @put_1(ptr %place, i32 %value) alwaysinline #0 {
  %byte = trunc i32 %value to i8
  store i8 %byte, ptr %place
  %next = getelementptr i8, ptr %place, i32 1
  ret ptr %next
}

define internal ptr @put_2(ptr %place, i32 %value) #0 {
  %half = trunc i32 %value to i16
  store i16 %half, ptr %place, align 1
  %next = getelementptr i8, ptr %place, i32 2
  ret ptr %next
}

define internal ptr @put_4(ptr %place, i32 %value) noinline #0 {
  store i32 %value, ptr %place, align 1
  %next = getelementptr i8, ptr %place, i32 4
  ret ptr %next
}

; The divisor is not 0. @divide gives the quotient rounded towards zero.
define internal i32 @floor_divide(i32 %a, i32 %b) #0 {
  %quotient = call i32 @divide(i32 %a, i32 %b)
  %product = mul i32 %quotient, %b
  %rest = sub i32 %a, %product
  %negated = sub i32 0, %rest
  %is_positive = icmp sgt i32 %b, 0
  %fraction = select i1 %is_positive, i32 %rest, i32 %negated
  %step = ashr i32 %fraction, 31  ; -1 where the quotient was rounded up
  %floor = add i32 %quotient, %step
  ret i32 %floor
}

define internal i32 @modulo(i32 %a, i32 %b) #0 {
  %quotient = call i32 @floor_divide(i32 %a, i32 %b)
  %product = mul i32 %quotient, %b
  %rest = sub i32 %a, %product
  ret i32 %rest
}

; For the build that traps overflow.
define internal i32 @narrow(i64 %exact, i32 %site) #0 {
  %word = trunc i64 %exact to i32
  %again = sext i32 %word to i64
  %fits = icmp eq i64 %again, %exact
  br i1 %fits, label %done, label %overflow
overflow:
  call void @fail(i32 %site, i32 6)  ; OVERFLOW
  br label %done
done:
  ret i32 %word
}

declare i32 @llvm.bswap.i32(i32)
