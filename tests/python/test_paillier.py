"""Paillier's encryption, against exact integers and the package phe."""

import hashlib
import pickle
import random
import shutil
import stat
from pathlib import Path

import numpy as np
import phe
import pytest

import tercet
from tercet.paillier import EncryptedArray, PrivateKey, PublicKey

SAMPLES = Path(__file__).parents[1] / "data/formats/paillier-v1"
RANDOM = np.random.default_rng(9)


@pytest.fixture(scope="module")
def theirs():
    return phe.generate_paillier_keypair(n_length=2048)


@pytest.fixture(scope="module")
def key(theirs):
    return PrivateKey.from_primes(theirs[1].p, theirs[1].q)


def test_raw_ciphertexts_pass_both_ways_between_it_and_phe(key, theirs):
    public, private = theirs
    for number in (0, 1, public.n - 1, random.Random(9).randrange(public.n)):
        ours, other = key.public_key.raw_encrypt(number), public.raw_encrypt(number)
        assert private.raw_decrypt(ours) == key.raw_decrypt(other) == number
        assert key.raw_decrypt(ours * other % public.nsquare) == 2 * number % public.n
    values = [5, -7, 0, 1000]
    (packed,) = PublicKey(public.n).encrypt(values, slot_bits=16).raw_ciphertexts()
    assert private.raw_decrypt(packed) == sum(x << 16 * i for i, x in enumerate(values)) % public.n


def test_a_new_key_has_3072_bits_and_phe_encrypts_for_it(tmp_path):
    key = PrivateKey.generate()
    assert key.public_key.modulus.bit_length() == 3072
    assert key.raw_decrypt(phe.PaillierPublicKey(key.public_key.modulus).raw_encrypt(42)) == 42
    assert len(key.public_key.encrypt(np.zeros(76)).raw_ciphertexts()) == 2


def test_equal_values_never_give_equal_ciphertexts(key):
    arrays = [key.public_key.encrypt(np.zeros(100)) for _ in range(2)]
    ciphertexts = [number for array in arrays for number in array.raw_ciphertexts()]
    assert len({number % key.public_key.modulus for number in ciphertexts}) == len(ciphertexts) == 8


def test_sums_and_factors(key):
    x, y = RANDOM.uniform(-1024, 1024, (2, 7, 9))
    a, b = key.public_key.encrypt(x), key.public_key.encrypt(y, frac_bits=20)
    for encrypted, wanted in [
        (a, x), (sum([a, b, a]), 2 * x + y), (a - b, x - y), (-a, -x), (a * 0, x * 0),
        (-3 * a + b * 0.25, y / 4 - 3 * x), (a / 3, x / 3),
        (np.float32(0.1) * a, x * np.float32(0.1)),
    ]:  # fmt: skip
        np.testing.assert_allclose(key.decrypt(encrypted), wanted, 1e-7, 1e-6, strict=True)


@pytest.mark.parametrize("shape", [(4,), (4, 30), (4, 2, 3)])
def test_products_with_public_matrices(key, shape):
    x, matrix = RANDOM.uniform(-9, 9, shape), RANDOM.uniform(-2, 2, (3, 4))
    rows, columns = (
        key.public_key.encrypt(x, layout="rows"),
        key.public_key.encrypt(x.T, layout="columns"),
    )
    for factor in (matrix, matrix[0], np.int8(3 * matrix)):
        np.testing.assert_allclose(
            key.decrypt(factor @ rows), np.tensordot(factor, x, 1), atol=1e-5
        )
        np.testing.assert_allclose(key.decrypt(columns @ factor.T), x.T @ factor.T, atol=1e-5)
    with pytest.raises(tercet.RefusedError, match='encrypt with the layout "columns"'):
        rows @ matrix
    with pytest.raises(tercet.RefusedError, match="does not fit"):
        matrix.T @ rows


def test_integers_are_exact_up_to_the_edge_of_their_slots(key):
    largest = 2**62 - 1024
    values = np.resize([largest, -largest, -largest, 0, 1, -1], 70)
    x = key.public_key.encrypt(values, max_abs=largest, slot_bits=64)
    np.testing.assert_array_equal(key.decrypt(x + x), 2 * values, strict=True)
    for attempt in (lambda: x + x + x, lambda: x * -3, lambda: x - x * 2, lambda: x * 0.3):
        with pytest.raises(tercet.RefusedError, match="would overflow their slots of 64"):
            attempt()
    with pytest.raises(tercet.RangeError, match="does not fit int64"):
        key.decrypt(key.public_key.encrypt([largest], max_abs=largest) * 4)


def test_what_does_not_fit_is_refused(key):
    public, other = key.public_key, PrivateKey.generate(2048)
    x = public.encrypt([1.0], layout="rows")
    for attempt, message in [
        (lambda: public.encrypt([1, 1024.001]), r"at \[1\] is NaN, or larger than max_abs"),
        (lambda: public.encrypt([np.nan]), "is NaN"),
        (lambda: public.encrypt([1.0], slot_bits=35), "could need 36 bits"),
        (lambda: np.full((1, 1), 2**50) @ x, "would overflow"),
        (lambda: x * np.inf, "infinite"),
        (lambda: x * (2**53 + 1), "more digits"),
        (lambda: x + public.encrypt([1.0]), "packed differently"),
        (lambda: x + public.encrypt([1.0, 2.0], layout="rows"), "shapes"),
        (lambda: x + other.public_key.encrypt([1.0], layout="rows"), "different keys"),
        (lambda: other.decrypt(x), "another key"),
        (lambda: EncryptedArray.from_bytes(x.to_bytes(), other.public_key), "another key"),
        (lambda: PrivateKey.generate(1024), "from 2048"),
        (lambda: PrivateKey.from_primes(2**1024 + 1, 2**1024 + 3), "two different primes"),
        (lambda: public.raw_encrypt(-1), "no sign"),
        (lambda: key.raw_decrypt(0), "no ciphertext"),
    ]:
        with pytest.raises(tercet.RefusedError, match=message):
            attempt()


def test_damage_is_never_decrypted_to_a_wrong_number(key):
    def sealed(body):
        return body + hashlib.sha256(body).hexdigest().encode()

    data = key.public_key.encrypt([1.0, 2.0]).to_bytes()
    body = data[:-64]
    for damaged in (
        data[:-1],
        data[:30],
        b"",
        sealed(body[:-1]),
        sealed(body.replace(b" 1 2\n", b" 1 99999999999\n")),
    ):
        with pytest.raises(tercet.RefusedError):
            EncryptedArray.from_bytes(damaged, key.public_key)
    changed = sealed(body[:-1] + bytes([body[-1] ^ 1]))
    with pytest.raises(tercet.RangeError, match="damaged"):
        key.decrypt(EncryptedArray.from_bytes(changed, key.public_key))


def test_a_private_key_stays_with_its_holder(key, theirs, tmp_path):
    path = tmp_path / "paillier.key"
    key.save(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    for writer in (key, key.public_key):
        with pytest.raises(tercet.RefusedError):
            writer.save(path)
    with pytest.raises(tercet.RefusedError, match="no public Paillier key"):
        PublicKey.load(path)
    with pytest.raises(TypeError):
        pickle.dumps(key)
    assert PrivateKey.load(path).public_key.modulus == theirs[0].n


def test_a_private_key_that_others_can_read_is_refused(key, tmp_path):
    key.save(tmp_path / "paillier.key")
    (tmp_path / "paillier.key").chmod(0o644)
    with pytest.raises(tercet.RefusedError, match="chmod"):
        PrivateKey.load(tmp_path / "paillier.key")


def shown_by(x):
    """All that leaves with an array, but for its ciphertexts."""
    attributes = {name: value for name, value in vars(x).items() if name != "_core"}
    return x.to_bytes().split(b"\n")[:2], len(x.to_bytes()), attributes, repr(x)


@pytest.mark.parametrize("values", [[[0.25], [-3.5]], [[1], [-3]]])
@pytest.mark.parametrize("factors", [(2937, 0, 1, -65536), (0.3, 0.0, 2.0, -0.0021, 63.9)])
def test_a_result_shows_only_the_type_of_its_factors(key, values, factors):
    x = key.public_key.encrypt(values, layout="rows")
    for formula in (
        lambda x, c: x * c,
        lambda x, c: x - x * c,
        lambda x, c: np.array([c, 0 * c]) @ x,
    ):
        results = [formula(x, factor) for factor in factors]
        for factor, result in zip(factors, results, strict=True):
            assert shown_by(result) == shown_by(results[0])
            received = EncryptedArray.from_bytes(result.to_bytes(), key.public_key)
            assert shown_by(received) == shown_by(result)
            assert received.raw_ciphertexts() == result.raw_ciphertexts()
            wanted = formula(np.array(values), factor)
            np.testing.assert_allclose(key.decrypt(received), wanted, 2e-7, strict=True)
    with pytest.raises(TypeError):
        pickle.dumps(results[0])


def test_a_guess_of_the_factors_cannot_be_tested(key):
    n = key.public_key.modulus
    x = key.public_key.encrypt([[1.0], [2.0]], layout="rows")
    # Modulo n a ciphertext is its randomness alone, and an untouched one would repeat.
    for formula in (lambda: [5, 11] @ x, lambda: x * 0, lambda: x * 1, lambda: x + x):
        randomness = [c % n for _ in range(2) for c in formula().raw_ciphertexts()]
        assert len(set(randomness)) == len(randomness)
    a, b = x.raw_ciphertexts()
    guess, (answer,) = pow(a, 5, n * n) * pow(b, 11, n * n) % n**2, ([5, 11] @ x).raw_ciphertexts()
    assert key.raw_decrypt(guess) == key.raw_decrypt(answer)
    assert guess != answer


def test_unusual_factors_leave_only_with_a_stated_bound(key):
    x = key.public_key.encrypt([0.25, -3], max_abs=4)
    for factors, bound, frac_bits in [((70000, 10**6), 4e6, None), ((1e-4, 3e-5), 1e-3, 64)]:
        for factor in factors:
            for way_out in (EncryptedArray.to_bytes, EncryptedArray.raw_ciphertexts):
                with pytest.raises(tercet.RefusedError, match="with_bound"):
                    way_out(x * factor)
            result = (x * factor).with_bound(bound, frac_bits)
            assert shown_by(result) == shown_by((x * factors[0]).with_bound(bound, frac_bits))
            received = EncryptedArray.from_bytes(result.to_bytes(), key.public_key)
            np.testing.assert_allclose(key.decrypt(received), [factor / 4, -3 * factor], 2e-7)
    for bound, frac_bits in [(11, 24), (12, 23), (2**60, 24), (np.nan, 24)]:
        with pytest.raises(tercet.RefusedError, match="with_bound"):
            (x * 3).with_bound(bound, frac_bits)


@pytest.mark.parametrize("weights", [(2937, 150, 41000), (0.2, 0.01, 0.79)])
def test_weighted_uploads_are_summed_and_sent_on(key, weights):
    def sent(x):
        return EncryptedArray.from_bytes(x.to_bytes(), key.public_key)

    updates = RANDOM.uniform(-9, 9, (3, 5))
    uploads = [sent(key.public_key.encrypt(x) * w) for x, w in zip(updates, weights, strict=True)]
    np.testing.assert_allclose(key.decrypt(sent(sum(uploads))), weights @ updates, 1e-6, 1e-6)


def test_version_1_of_keys_and_arrays_still_opens(tmp_path):
    private = Path(shutil.copy(SAMPLES / "private.pem", tmp_path))
    private.chmod(0o600)
    key, public = PrivateKey.load(private), PublicKey.load(SAMPLES / "public.pem")
    array = EncryptedArray.from_bytes((SAMPLES / "array.bin").read_bytes(), public)
    assert key.decrypt([1, 2] @ array).tolist() == [7.5, 6]
