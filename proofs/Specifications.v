(* The methods and formulas as their sources state them: the talks of Gidel et al. (arXiv
   1807.04740) and of Lorraine et al. (arXiv 2102.08431), and PyTorch's SGD. This file must not
   import the generated rules, or the theorems would compare the code with itself.

   A method is a relation between sequences, for one element of the parameter vector. Entry t of a
   gradient sequence is the gradient that moves iterate t to iterate t + 1. It is arbitrary, so it
   may depend on the other elements, on the other player, or on noise.

   eta and alpha are step sizes, beta is the momentum, and lambda is an eigenvalue of the Jacobian.
   mu is an eigenvalue in the first talk and a buffer in the second; here it is never the buffer. *)

From Coq Require Import Reals.
From Coquelicot Require Import Complex.
Local Open Scope R_scope.

(** * Methods *)

(* pred 0 is 0, so the iterate before the first is the first: the method starts at rest. *)
Definition polyak (eta beta : R) (g x : nat -> R) : Prop :=
  forall t, x (S t) = x t - eta * g t + beta * (x t - x (pred t)).

Definition sgdm (alpha beta : R) (g x buffer : nat -> R) : Prop :=
  buffer O = 0 /\
  forall t, buffer (S t) = beta * buffer t - g t /\ x (S t) = x t + alpha * buffer (S t).

Definition simcm (alpha beta : C) (g x : nat -> R) (buffer : nat -> C) : Prop :=
  buffer O = RtoC 0 /\
  forall t,
    buffer (S t) = (beta * buffer t - RtoC (g t))%C /\
    x (S t) = x t + Re (alpha * buffer (S t))%C.

(* Algorithm 1, read in three places. Its step number counts from 1, since 0 would divide by zero.
   It moves with the new buffer, as SimCM does; the slide has the old one. The root is of the
   corrected v; the slide has a corrected buffer, which it never defines. *)
Definition algorithm_1 (alpha : R) (beta1 : C) (beta2 eps : R)
    (g x : nat -> R) (buffer : nat -> C) (v : nat -> R) : Prop :=
  buffer O = RtoC 0 /\ v O = 0 /\
  forall t,
    buffer (S t) = (beta1 * buffer t - RtoC (g t))%C /\
    v (S t) = beta2 * v t + (1 - beta2) * g t ^ 2 /\
    x (S t) = x t + alpha * (Re (buffer (S t)) / (sqrt (v (S t) / (1 - beta2 ^ S t)) + eps)).

(* PyTorch has no buffer before its first step, written here as 0. With no momentum it bypasses the
   buffer, and the dampening with it. *)
Definition pytorch_sgd (lr beta dampening : R) (nesterov : bool) (weight_decay : R)
    (g x buffer : nat -> R) : Prop :=
  buffer O = 0 /\
  forall t,
    let gradient := g t + weight_decay * x t in
    buffer (S t) =
      match t with O => gradient | S _ => beta * buffer t + (1 - dampening) * gradient end /\
    x (S t) =
      x t - lr * (if Req_EM_T beta 0 then gradient
                  else if nesterov then gradient + beta * buffer (S t) else buffer (S t)).

(* The right side of equation 5, for beta of the given modulus and phase. *)
Definition cosine_weighted_sum (modulus phase : R) (g : nat -> R) (t : nat) : R :=
  - sum_f_R0 (fun k => cos (INR k * phase) * modulus ^ k * g (t - k)%nat) t.

(** * Matrices and the augmented operator *)

(* Indices count from 0. Every statement gives a size, and reads no entry beyond it. *)
Definition vector := nat -> R.
Definition matrix := nat -> nat -> R.

Fixpoint dot (n : nat) (row v : vector) : R :=
  match n with O => 0 | S k => dot k row v + row k * v k end.

Definition times (n : nat) (A : matrix) (v : vector) : vector := fun i => dot n (A i) v.

Definition complex_times (n : nat) (A : matrix) (v : nat -> C) (i : nat) : C :=
  (times n A (fun j => Re (v j)) i, times n A (fun j => Im (v j)) i).

Definition nonzero (n : nat) (v : nat -> C) : Prop := exists i, (i < n)%nat /\ v i <> RtoC 0.

Definition eigenvalue (n : nat) (A : matrix) (lambda : C) : Prop :=
  exists v, nonzero n v /\ forall i, (i < n)%nat -> complex_times n A v i = (lambda * v i)%C.

Definition positive_definite (n : nat) (A : matrix) : Prop :=
  forall v, (exists i, (i < n)%nat /\ v i <> 0) -> 0 < dot n v (times n A v).

Definition identity : matrix := fun i j => if Nat.eqb i j then 1 else 0.

Definition stack {A : Type} (n : nat) (upper lower : nat -> A) (i : nat) : A :=
  if Nat.ltb i n then upper i else lower (i - n)%nat.

Definition augmented_operator (n : nat) (eta beta : R) (field : vector -> vector)
    (x previous : vector) : vector :=
  stack n (fun i => x i - eta * field x i + beta * (x i - previous i)) x.

(* The Jacobian of that operator, of size n + n, where the field has the Jacobian J:
     [ (1 + beta) I - eta J   -beta I ]
     [ I                       0      ] *)
Definition augmented_jacobian (n : nat) (eta beta : R) (J : matrix) : matrix :=
  stack n
    (fun i => stack n (fun j => (1 + beta) * identity i j - eta * J i j)
                      (fun j => - beta * identity i j))
    (fun i => stack n (identity i) (fun _ => 0)).

(** * Theorem 3 *)

(* The slide takes the root with a positive real part, and its footnote i sqrt(-delta) for a
   negative real delta. Neither covers delta = 0, which joins the footnote's case. *)
Definition branch_root (delta root : C) : Prop :=
  ((root * root)%C = delta /\ 0 < Re root) \/
  (Im delta = 0 /\ Re delta <= 0 /\ root = (Ci * RtoC (sqrt (- Re delta)))%C).

Local Open Scope C_scope.

(* The slide's 1 - eta lambda + beta, called B in the documentation. *)
Definition root_sum (beta eta : R) (lambda : C) : C := 1 - eta * lambda + beta.

Definition discriminant (beta eta : R) (lambda : C) : C :=
  1 - 4 * beta / (root_sum beta eta lambda * root_sum beta eta lambda).

Definition mu_plus (beta eta : R) (lambda root : C) : C :=
  root_sum beta eta lambda * ((1 + root) / 2).

Definition mu_minus (beta eta : R) (lambda root : C) : C :=
  root_sum beta eta lambda * ((1 - root) / 2).

(** * Characteristic polynomials *)

Definition momentum_quadratic (beta eta : R) (lambda z : C) : C :=
  z * z - (1 + beta - eta * lambda) * z + beta.

Definition complex_momentum_cubic (alpha beta lambda z : C) : C :=
  (z - 1) * (z - beta) * (z - Cconj beta)
  + lambda * z * (Re alpha * z - Re (alpha * Cconj beta)).
